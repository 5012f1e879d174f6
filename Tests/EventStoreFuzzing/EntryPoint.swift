import EventStoreBase

#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

private let isFuzzingJSON = getenv("FUZZ_TARGET").map { String(cString: $0) } == "json"

/// What libFuzzer calls with each input. tools/fuzz links the two, and names the target in the environment.
@_cdecl("LLVMFuzzerTestOneInput")
public func testOneInput(_ start: UnsafeRawPointer?, _ count: Int) -> CInt {
    let input = Bytes(start: start, count: count)
    do {
        if isFuzzingJSON { try fuzzJSON(input) } else { try fuzzSegments(Array(input)) }
    } catch {
        fatalError("\(error)")
    }
    return 0
}

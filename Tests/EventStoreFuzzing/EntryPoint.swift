import EventStoreBase

#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

private let target = getenv("FUZZ_TARGET").map { String(cString: $0) }

/// What libFuzzer calls with each input. tools/fuzz links the two, and names the target in the environment.
@_cdecl("LLVMFuzzerTestOneInput")
public func testOneInput(_ start: UnsafeRawPointer?, _ count: Int) -> CInt {
    let input = Bytes(start: start, count: count)
    do {
        switch target {
        case "encrypted": try fuzzEncryptedSegments(input)
        case "json": try fuzzJSON(input)
        case "table": try fuzzTable(input)
        case "time": try fuzzTime(input)
        case "session": try fuzzSession(input, at: "session.jsonl")
        default: try fuzzSegments(Array(input))
        }
    } catch {
        fatalError("\(error)")
    }
    return 0
}

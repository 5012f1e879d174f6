/// A fixed number of bytes on the heap, with one owner. They start with any value.
struct Allocation: ~Copyable {
    let bytes: UnsafeMutableRawBufferPointer

    init(_ count: Int) { bytes = count == 0 ? .init(start: nil, count: 0) : .allocate(byteCount: count, alignment: 16) }

    deinit { bytes.deallocate() }
}

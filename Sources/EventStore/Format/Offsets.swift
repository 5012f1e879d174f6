/// Where each of some items starts. A reader makes several for each block, and an array would cost it twice as much.
@usableFromInline
package struct Offsets: ~Copyable {
    /// Offsets stop growing here, so no memory that they point into may be this large.
    static var limit: Int { Int(UInt32.max) }

    @usableFromInline let starts: UnsafeMutableBufferPointer<UInt32>

    init() { starts = .init(start: nil, count: 0) }

    init(zeros count: Int) {
        starts = .allocate(capacity: count)
        starts.initialize(repeating: 0)
    }

    /// No offset is above `limit`.
    @inline(__always) init(listing count: Int, offset: (Int) -> Int) {
        starts = .allocate(capacity: count)
        for index in 0..<count { starts.initializeElement(at: index, to: UInt32(truncatingIfNeeded: offset(index))) }
    }

    /// Running totals of lengths, with one more at the end.
    @inline(__always) package init(count: Int, from origin: Int = 0, length: (Int) -> Int) {
        starts = .allocate(capacity: count + 1)
        var total = origin
        for index in 0..<count {
            starts.initializeElement(at: index, to: UInt32(truncatingIfNeeded: total))
            total &+= length(index)
        }
        // Whoever reads stored lengths compares the end first, so only that must show an overflow.
        starts.initializeElement(at: count, to: UInt32(clamping: total))
    }

    /// The same totals, for `fill` to give in order.
    init(runsOf count: Int) {
        starts = .allocate(capacity: count + 1)
        starts.initializeElement(at: 0, to: 0)
    }

    /// Places the next items, which all have one length.
    @inline(__always) mutating func fill(_ items: Range<Int>, length: Int) {
        let ends = starts.extracting(items.lowerBound &+ 1..<checked(items.upperBound) &+ 1)
        var total = self[items.lowerBound]
        for index in ends.indices {
            total &+= length
            ends.initializeElement(at: index, to: UInt32(truncatingIfNeeded: total))
        }
        // An overflow is handed on to the end.
        self[items.upperBound] = total
    }

    static func totals(unlessAllZeros lengths: Column, count: Int, from origin: Int) -> Offsets {
        lengths.isAllZeros ? Offsets() : Offsets(count: count, from: origin) { lengths[$0] }
    }

    deinit { starts.deallocate() }

    var isEmpty: Bool { starts.isEmpty }
    var byteCount: Int { 4 * starts.count }
    package var end: Int { self[starts.count - 1] }

    @inlinable package subscript(index: Int) -> Int {
        @inline(__always) get { Int(starts[checked(index)]) }
        @inline(__always) set { starts[checked(index)] = UInt32(clamping: newValue) }
    }

    /// The first of `count` items that passes a test, which is given its number and where it ends.
    @inline(__always) func first(among count: Int, where passes: (_ item: Int, _ end: Int) -> Bool) -> Int? {
        let ends = starts.extracting(1..<checked(count) + 1)
        return ends.indices.first { passes($0, Int(ends[$0])) }
    }

    /// Takes room for an item at one of these offsets, and returns where the item starts.
    @inline(__always) mutating func claim(_ length: Int, at index: Int) -> Int {
        let start = self[index]
        starts[index] = UInt32(truncatingIfNeeded: min(start &+ length, Self.limit))
        return start
    }

    @inlinable @inline(__always) func checked(_ index: Int) -> Int {
        precondition(UInt(bitPattern: index) < UInt(bitPattern: starts.count))
        return index
    }
}

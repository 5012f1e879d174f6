/// Sorted values that come some at a time.
struct SortedSource<Element> {
    var current: ArraySlice<Element> = []
    /// Nil at the end.
    let more: () throws -> [Element]?

    fileprivate mutating func peek() throws -> Element? {
        while current.isEmpty, let next = try more() { current = next[...] }
        return current.first
    }
}

extension Array {
    /// Takes the least value of all the sources. Of equal ones, that of the earliest source comes first.
    mutating func takeLeast<Value>(by precedes: (Value, Value) -> Bool) throws -> Value?
    where Element == SortedSource<Value> {
        var least: (index: Int, value: Value)?
        for index in indices {
            guard let value = try self[index].peek(), least.map({ precedes(value, $0.value) }) ?? true else { continue }
            least = (index, value)
        }
        return least.map { self[$0.index].current.removeFirst() }
    }
}

/// First in, first out, in amortised constant time.
struct Queue<Element> {
    /// The oldest elements, in reverse.
    private var front: [Element] = []
    private var back: [Element] = []

    mutating func append(_ element: Element) { back.append(element) }

    mutating func prepend(_ element: Element) { front.append(element) }

    mutating func popFirst() -> Element? {
        if front.isEmpty {
            swap(&front, &back)
            front.reverse()
        }
        return front.popLast()
    }
}

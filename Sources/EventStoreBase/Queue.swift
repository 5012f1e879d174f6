/// First in, first out, in amortised constant time.
package struct Queue<Element> {
    /// The oldest elements, in reverse.
    private var front: [Element] = []
    private var back: [Element] = []

    package init() {}

    package mutating func append(_ element: Element) { back.append(element) }

    package mutating func prepend(_ element: Element) { front.append(element) }

    package mutating func popFirst() -> Element? {
        if front.isEmpty {
            swap(&front, &back)
            front.reverse()
        }
        return front.popLast()
    }
}

extension Queue: Sendable where Element: Sendable {}

import Testing

@testable import EventStore

struct ScratchTests {
    @Test(arguments: [0, 100, 128 << 10, 1 << 20]) func memoryThatIsLentIsNotLentAgain(count: Int) {
        for _ in 0..<2 {
            Scratch.with(count) { outer in
                outer.initializeMemory(as: UInt8.self, repeating: 1)
                Scratch.with(100) { _ = $0.initializeMemory(as: UInt8.self, repeating: 2) }
                #expect(Array(outer) == Array(repeating: 1, count: count))
            }
        }
    }
}

import Testing

@testable import EventStore

struct SlabsTests {
    private final class Piece {
        let memory: Allocation

        init(_ count: Int, filledWith byte: UInt8, from slabs: Slabs) {
            memory = slabs.take(count)
            memory.bytes.initializeMemory(as: UInt8.self, repeating: byte)
        }
    }

    @Test func piecesKeepTheirBytesAndTheirSlabsStayWithinTheLimit() {
        let slabs = Slabs(byteLimit: 1 << 20)
        var pieces = (0..<200).map { Piece(9_000 + $0, filledWith: UInt8($0), from: slabs) }
        #expect(slabs.byteCount == 1 << 20)
        for (number, piece) in pieces.enumerated() {
            #expect([piece.memory.bytes.first, piece.memory.bytes.last] == [UInt8(number), UInt8(number)])
        }
        pieces.removeFirst(60)
        #expect(slabs.byteCount == 512 << 10)
        pieces = []
        slabs.removeAll()
        #expect(slabs.byteCount == 0)
    }

    @Test func aPieceThatIsDroppedAtOnceTakesNoRoom() {
        let slabs = Slabs(byteLimit: 1 << 20)
        let kept = Piece(100, filledWith: 1, from: slabs)
        for _ in 0..<100 { _ = Piece(9_000, filledWith: 2, from: slabs) }
        #expect(slabs.byteCount == 256 << 10)
        #expect(kept.memory.bytes.allSatisfy { $0 == 1 })
    }
}

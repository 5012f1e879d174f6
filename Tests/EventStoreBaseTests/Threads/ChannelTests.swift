import Dispatch
import EventStoreBase
import Testing

@Suite struct ChannelTests {
    private struct Broken: Error {}

    @Test func elementsComeInOrderWithinTheBoundAndThenTheFailure() async throws {
        let channel = Channel<Int>(capacity: 7, bytes: 100)
        DispatchQueue(label: "sender").async {
            channel.finish(
                Result {
                    for number in 0..<5000 { try channel.send(number, bytes: number < 2500 ? 1 : 50) }
                    throw Broken()
                })
        }
        let received = try await Executor.run {
            var received: [[Int]] = []
            #expect(throws: Broken.self) {
                while let taken = try channel.receive() { received.append(taken) }
            }
            return received
        }
        #expect(Array(received.joined()) == Array(0..<5000))
        #expect(received.allSatisfy { $0.count <= ($0[0] < 2500 ? 7 : 2) })
    }

    @Test func usedElementsGoBackToTheSender() throws {
        let channel = Channel<Int>(capacity: 3)
        #expect(try channel.send(1) == nil)
        #expect(try channel.receive(returning: [9]) == [1])
        #expect(try channel.send(2) == 9)
        channel.finish(.success(()))
        #expect(try channel.receive() == [2])
        #expect(try channel.receive() == nil)
    }

    @Test func closingFreesASenderThatWaits() async {
        let channel = Channel<Int>(capacity: 1)
        async let sending: Void = Executor.run { while true { try channel.send(0) } }
        while !channel.hasBacklog { await Task.yield() }
        channel.close()
        do { try await sending } catch { #expect(error is Channel<Int>.Closed) }
    }
}

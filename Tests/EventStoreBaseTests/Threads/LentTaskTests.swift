import EventStoreBase
import Foundation
import Testing

struct LentTaskTests {
    /// It keeps the thread that frees it busy, so that the task ends first.
    private final class SlowToFree: Sendable {
        deinit { usleep(200) }
    }

    /// The task of an `async let` is freed at the end of its scope, so the thread must not touch it afterwards.
    @Test func workForAnAsyncLetLeavesItsTaskAlone() async throws {
        @Sendable func ask() async throws -> Int {
            try await Executor.runCancellably { [slow = SlowToFree()] in
                try Cancellation.check()
                return withExtendedLifetime(slow) { 1 }
            }
        }
        var answers = 0
        for _ in 0..<1000 {
            answers += try await Task {
                async let answer = ask()
                return try await answer
            }.value
        }
        #expect(answers == 1000)
    }
}

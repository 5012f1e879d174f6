import Dispatch
import EventFormats
import Synchronization

/// A status line for work that lasts over a second. It costs nothing unless stderr is a terminal.
final class Progress: Sendable {
    private let isVisible: Bool
    private let detail = Mutex("")

    private init(isVisible: Bool) { self.isVisible = isVisible }

    /// Runs `work`, and shows `label` and the time taken while it lasts.
    ///
    /// - Parameter isShared: Whether a pager or the user's typing may have the screen, in which case nothing shows.
    static func show<Result>(_ label: String, unless isShared: Bool = false, during work: (Progress) throws -> Result)
        rethrows -> Result
    {
        let progress = Progress(isVisible: !isShared && Descriptor.standardError.isTerminal)
        guard progress.isVisible else { return try work(progress) }
        let queue = DispatchQueue(label: "progress")
        let timer = DispatchSource.makeTimerSource(queue: queue)
        let start = ContinuousClock.now
        timer.setEventHandler { @Sendable in
            let seconds = start.duration(to: .now).components.seconds
            Console.status("\(label)… \(progress.detail.withLock { $0 })(\(seconds) s)")
        }
        timer.schedule(deadline: .now() + 1, repeating: .milliseconds(200))
        timer.activate()
        defer {
            timer.cancel()
            queue.sync { Console.withClearLine {} }
        }
        return try work(progress)
    }

    /// Says how far the work is. Call it per batch, not per event.
    func update(_ text: @autoclosure () -> String) {
        guard isVisible else { return }
        let text = text() + " "
        detail.withLock { $0 = text }
    }

    func update(done: Int, of total: Int) {
        update("\(min(100, done * 100 / max(total, 1)))%")
    }
}

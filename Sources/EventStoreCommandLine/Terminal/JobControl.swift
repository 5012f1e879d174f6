import Dispatch
import EventStoreToolPlatform

/// Control-Z, and the other ways in which a shell stops a job.
package enum JobControl {
    /// Stops and the work that they must not interrupt take turns here, in the order in which they came.
    private static let turns = DispatchQueue(label: "turns")

    /// Lets the signals that stop a job reach this thread. Dispatch's threads block them, and a job that blocks them may
    /// change the terminal from the background.
    package static func allowingStops<Result>(_ body: () -> Result) -> Result {
        var signals = sigset_t()
        var former = sigset_t()
        sigemptyset(&signals)
        for number in [SIGTSTP, SIGTTIN, SIGTTOU] { sigaddset(&signals, number) }
        pthread_sigmask(SIG_UNBLOCK, &signals, &former)
        defer { pthread_sigmask(SIG_SETMASK, &former, nil) }
        return body()
    }

    /// Stops a process that forwards `SIGTSTP`, and returns when it goes on.
    package static func stop() {
        // Raised in this thread, so that it cannot run on before the stop.
        process_reset_signal(SIGTSTP)
        _ = allowingStops { raise(SIGTSTP) }
        process_forward_signal(SIGTSTP)
    }

    /// From now on, Control-Z takes effect only outside `withoutStopping`, and after `settle`. Call it once.
    static func postponeStops(settle: @escaping @Sendable () -> Void) {
        let signals = process_open_signal_pipe()
        [SIGTSTP, SIGCONT].forEach(process_forward_signal)
        DispatchQueue(label: "job control").async {
            while let signal = latest(in: signals, waiting: true) {
                guard signal == SIGTSTP else { continue }
                turns.sync {
                    settle()
                    // A job that was told to go on meanwhile would never be told again.
                    if latest(in: signals, waiting: false) != SIGCONT { stop() }
                }
            }
        }
    }

    static func withoutStopping<Result>(_ work: () throws -> Result) rethrows -> Result {
        try turns.sync(execute: work)
    }

    /// Empties the signal pipe, and returns the last signal that it held.
    private static func latest(in pipe: Int32, waiting: Bool) -> Int32? {
        var request = pollfd(fd: pipe, events: Int16(POLLIN), revents: 0)
        guard waiting || poll(&request, 1, 0) > 0 else { return nil }
        var numbers = [UInt8](repeating: 0, count: 256)
        let count = read(pipe, &numbers, numbers.count)
        return count > 0 ? Int32(numbers[count - 1]) : nil
    }
}

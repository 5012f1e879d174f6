import Dispatch
import EventFormats
import EventStoreCommandLine
import EventStoreToolPlatform

/// What the terminal has to say.
enum TerminalInput: Equatable, Sendable {
    case key(Key)
    case resized(Size)
    /// Someone sent the signal that Control-Z stands for.
    case askedToSuspend
    /// The process was stopped and runs again, so the screen holds whatever the shell left there.
    case resumed(Size)
    case closed
}

/// Waits for keys and for the terminal's signals. It reads only when asked to, so nothing piles up in memory.
actor Keyboard {
    /// How long after ESC the rest of a sequence may come.
    private static let escapeDelayMilliseconds: Int32 = 40

    /// Signal handlers write their number here, to be read beside the keys.
    private static let signals = process_open_signal_pipe()

    private let queue = DispatchQueue(label: "todolog.keyboard")
    private var decoder = KeyDecoder()

    init() {
        _ = Self.signals  // The pipe must be there before the first signal.
        [SIGWINCH, SIGTSTP, SIGCONT].forEach(process_forward_signal)
    }

    /// Gives the terminal back and stops the job, as Control-Z would. ``next()`` takes it again when the job goes on.
    static func suspendProcess() {
        RawMode.leave()
        process_ignore_signal(SIGTSTP)
        kill(0, SIGTSTP)
        // Our own copy can be left pending, and would stop us a second time. Ignoring it anew discards it.
        process_ignore_signal(SIGTSTP)
        JobControl.stop()
        // A job that no shell controls is not stopped, and then no signal says that it continues.
        process_note_signal(SIGCONT)
    }

    /// Waits for the next inputs. There may be none, as when half of a character has come.
    func next() async -> [TerminalInput] {
        let timeout = decoder.isUndecided ? Self.escapeDelayMilliseconds : -1
        let arrival = await withCheckedContinuation { continuation in
            queue.async {
                continuation.resume(returning: JobControl.allowingStops { Self.wait(milliseconds: timeout) })
            }
        }
        switch arrival {
        case .bytes(let bytes): return decoder.decode(bytes).map(TerminalInput.key)
        case .silence: return decoder.pause().map { [.key($0)] } ?? []
        case .signal(SIGTSTP): return [.askedToSuspend]
        case .signal(SIGCONT): return [RawMode.enter() ? .resumed(.ofTerminal) : .closed]
        case .signal: return [.resized(.ofTerminal)]
        case .end: return [.closed]
        }
    }

    private enum Arrival {
        case bytes([UInt8])
        case signal(Int32)
        case silence, end
    }

    private static func wait(milliseconds: Int32) -> Arrival {
        var sources = [signals, STDIN_FILENO].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        let ready = poll(&sources, 2, milliseconds)
        if ready == 0 { return .silence }

        var bytes = [UInt8](repeating: 0, count: 4096)
        if ready > 0, sources[0].revents != 0, read(signals, &bytes, 1) == 1 { return .signal(Int32(bytes[0])) }
        let count = ready < 0 ? -1 : read(STDIN_FILENO, &bytes, bytes.count)
        if count > 0 { return .bytes(Array(bytes[..<count])) }
        return count < 0 && [EINTR, EAGAIN].contains(formats_errno()) ? .bytes([]) : .end
    }
}

extension Size {
    /// The terminal's size, or the classic one if it does not say.
    static var ofTerminal: Size {
        guard let size = Descriptor.standardOutput.terminalSize, size.rows > 0 else {
            return Size(columns: 80, rows: 24)
        }
        return Size(columns: size.columns, rows: size.rows)
    }
}

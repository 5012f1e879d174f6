import EventStoreBase

/// One feedback at work in one loop: the effects that it has running, and what it last saw.
final class FeedbackRunner<State: Sendable, Event: Sendable>: Sendable {
    /// Names one effect, so that its events can be dropped if it is cancelled while they wait in the queue.
    struct Ticket {
        fileprivate let runner: FeedbackRunner
        fileprivate let number: Int

        var isValid: Bool { runner.effects.withLock { number >= $0.firstValid } }
    }

    private struct Effects {
        var tasks: [Int: Task<Void, Never>] = [:]
        var next = 0
        var firstValid = 0
        var lastFocus: Feedback<State, Event>.Focus?
    }

    private let feedback: Feedback<State, Event>
    private let effects = Guarded(Effects())

    init(_ feedback: Feedback<State, Event>) {
        self.feedback = feedback
    }

    func react(to state: State, in loop: Loop<State, Event>) {
        let isAccepted = feedback.accepts(state)
        guard moveFocus(to: isAccepted ? feedback.focus(state) : nil) else { return }
        if feedback.strategy.cancelsOnNewState { cancelEffects(forGood: false) }
        guard isAccepted else { return }

        switch feedback.effect(state).work {
        case .none: break
        case .immediate(let event): loop.enqueue(.event(event, from: nextTicket()))
        case .task(let body): launch(body, in: loop)
        }
    }

    /// Cancels the running effects. After `forGood`, a reaction that races with this call starts none either.
    func cancelEffects(forGood: Bool) {
        let tasks = effects.withLock { effects in
            effects.firstValid = forGood ? .max : max(effects.firstValid, effects.next)
            defer { effects.tasks = [:] }
            return effects.tasks
        }
        // Cancellation handlers run here, and may call back into the loop, so the lock is no longer held.
        for task in tasks.values { task.cancel() }
    }

    /// Returns false if the focus was there already.
    private func moveFocus(to focus: Feedback<State, Event>.Focus?) -> Bool {
        effects.withLock { effects in
            if let focus, let last = effects.lastFocus, focus.equals(last) { return false }
            effects.lastFocus = focus
            return true
        }
    }

    private func nextTicket() -> Ticket {
        effects.withLock { effects in
            defer { effects.next += 1 }
            return Ticket(runner: self, number: effects.next)
        }
    }

    private func launch(
        _ body: @escaping @Sendable (Effect<Event>.Emit) async throws -> Void, in loop: Loop<State, Event>
    ) {
        let ticket = nextTicket()
        let emit: Effect<Event>.Emit = { [weak loop] event in await loop?.deliver(event, from: ticket) }
        // The task is made under the lock, so that it cannot sign off before it has been signed on.
        effects.withLock { effects in
            guard ticket.number >= effects.firstValid else { return }
            effects.tasks[ticket.number] = Task { [weak loop] in
                do {
                    try await body(emit)
                } catch {
                    if !Task.isCancelled { loop?.report(error) }
                }
                self.effects.withLock { $0.tasks[ticket.number] = nil }
            }
        }
    }
}

extension Equatable {
    fileprivate func equals(_ other: some Equatable) -> Bool { self == other as? Self }
}

import FeedbackLoop

/// The app as a feedback loop: its reducer, and every effect that it has.
enum AppLoop {
    private typealias AppFeedback = Feedback<AppState, AppEvent>

    static func make(initial: AppState, link: BusLink, keyboard: Keyboard) -> Loop<AppState, AppEvent> {
        Loop(initial: initial) { state, event in
            state.reduce(event)
        } feedbacks: {
            AppFeedback.source(inputs(from: keyboard))
            AppFeedback.source(news(from: link.inbox))
            AppFeedback.source(.run { _ in try await link.follow() })
            AppFeedback.source(.run { _ in try await link.watchForAlterations() })
            AppFeedback.source(.run { _ in try await link.watchOutbox() })

            AppFeedback(on: \.pending, using: link, strategy: .continue) { pending, link in
                guard let pending else { return .none }
                return .run { _ in await link.perform(pending.request) }
            }
            AppFeedback(on: \.pending) { $0 == nil ? .none : ticks }
            AppFeedback(on: \.phase) { $0 == .suspended ? suspension : .none }
        }
    }

    private static func inputs(from keyboard: Keyboard) -> Effect<AppEvent> {
        .run { emit in
            while !Task.isCancelled {
                let inputs = await keyboard.next()
                await emit(.terminal(inputs))
                if inputs.contains(.closed) { return }
            }
        }
    }

    private static func news(from inbox: Inbox) -> Effect<AppEvent> {
        .sequence { inbox.arrivals.map { AppEvent.news(inbox.takeAll()) } }
    }

    private static let ticks = Effect<AppEvent>.run { emit in
        while true {
            try await Task.sleep(for: .milliseconds(120))
            await emit(.tick)
        }
    }

    /// On the main actor, so that it never comes in the middle of a frame.
    private static let suspension = Effect<AppEvent>.run { _ in await MainActor.run { Keyboard.suspendProcess() } }
}

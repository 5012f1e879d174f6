import EventStoreBase

/// A state that changes only by a pure reducer, and feedbacks that turn its states into further events.
///
///     let counter = Loop<Int, Int>(initial: 0) { count, step in count += step }
///         .feedback(Feedback { _ in .send(1) }.filter { $0 < 10 })
///     counter.start()
///
/// Any thread may call a loop. Events wait in one queue and are reduced one at a time, by whichever caller found the
/// queue idle; under a ``UILoop``, on the main actor. Keep a reference to the loop: releasing it stops it.
public final class Loop<State: Sendable, Event: Sendable>: Sendable {
    /// Makes the next state from an event. It must not read the loop's ``state``, which it is in the middle of changing.
    public typealias Reducer = @Sendable (inout State, Event) -> Void

    typealias Runner = FeedbackRunner<State, Event>

    enum Step {
        case event(Event, from: Runner.Ticket?)
        /// Shows feedbacks their first state.
        case introduce([Runner])
    }

    private enum Phase { case waiting, running, stopped }

    private struct Parts {
        var phase = Phase.waiting
        var queue = Queue<Step>()
        var isDraining = false
        var isConfinedToMainActor = false
        /// Feedbacks that were added before the start.
        var newcomers: [Runner] = []
        var runners: [Runner] = []
        var observers: [LoopObserver<State, Event>] = []
        var failureHandler: @Sendable (any Error) -> Void = { printToStandardError("An effect failed: \($0)") }
    }

    private let reduce: Reducer
    // The state has its own lock, so that the reducer can change it in place while others go on queueing events.
    private let current: Guarded<State>
    private let parts = Guarded(Parts())

    /// Makes a loop that waits for ``start()``.
    public init(
        initial: State,
        reduce: @escaping Reducer,
        @FeedbackBuilder<State, Event> feedbacks: () -> [Feedback<State, Event>] = { [] }
    ) {
        self.reduce = reduce
        current = Guarded(initial)
        for each in feedbacks() { feedback(each) }
    }

    deinit { stop() }

    /// The state after the last reduction.
    public var state: State { current.withLock { $0 } }

    // MARK: Building

    /// Adds a feedback. In a loop that is running already, it begins with the state of that moment.
    @discardableResult
    public func feedback(_ feedback: Feedback<State, Event>) -> Self {
        let runner = Runner(feedback)
        parts.withLock { parts in
            switch parts.phase {
            case .waiting: parts.newcomers.append(runner)
            case .running: parts.queue.append(.introduce([runner]))
            case .stopped: break
            }
        }
        wake()
        return self
    }

    /// Calls `body` after each reduction, in order, with the event and the state that it led to.
    @discardableResult
    public func onEvent(_ body: @escaping @Sendable (Event, State) -> Void) -> Self {
        observe(LoopObserver(reduced: body))
        return self
    }

    /// Sets where an error goes that an effect did not catch. By default it is printed to standard error.
    ///
    /// The loop carries on either way. What an effect throws after it was cancelled is not a failure.
    @discardableResult
    public func onFailure(_ handler: @escaping @Sendable (any Error) -> Void) -> Self {
        parts.withLock { $0.failureHandler = handler }
        return self
    }

    // MARK: Running

    /// Shows the feedbacks the initial state, then reduces the events sent so far. Later calls do nothing.
    public func start() {
        begin()
        wake()
    }

    /// Queues an event. One sent before the start, or during a reduction, waits its turn.
    public func send(_ event: Event) {
        enqueue(.event(event, from: nil))
        wake()
    }

    /// Cancels all effects, drops the events still queued and ends ``states``. A stopped loop cannot start again.
    public func stop() {
        let last = parts.withLock { parts in
            defer { parts = Parts(phase: .stopped) }
            return parts
        }
        for runner in last.runners { runner.cancelEffects(forGood: true) }
        for observer in last.observers { observer.stopped() }
    }

    /// The current state and then later ones, until the loop stops. A slow reader skips to the newest.
    public var states: AsyncStream<State> {
        let (stream, continuation) = AsyncStream.makeStream(of: State.self, bufferingPolicy: .bufferingNewest(1))
        let observer = LoopObserver<State, Event>(
            began: { continuation.yield($0) },
            reduced: { continuation.yield($1) },
            stopped: { continuation.finish() })
        continuation.onTermination = { [weak self, id = ObjectIdentifier(observer)] _ in
            self?.parts.withLock { $0.observers.removeAll { ObjectIdentifier($0) == id } }
        }
        observe(observer)
        return stream
    }

    // MARK: The queue

    /// Adds an observer between two reductions, so that it misses none after the state that it begins with.
    package func observe(_ observer: LoopObserver<State, Event>) {
        let isStopped = current.withLock { state in
            observer.began(state)
            return parts.withLock { parts in
                if parts.phase != .stopped { parts.observers.append(observer) }
                return parts.phase == .stopped
            }
        }
        if isStopped { observer.stopped() }
    }

    func confineToMainActor() {
        parts.withLock { parts in
            precondition(parts.phase != .running, "A UILoop needs a loop that has not started.")
            parts.isConfinedToMainActor = true
        }
    }

    func begin() {
        parts.withLock { parts in
            guard parts.phase == .waiting else { return }
            parts.phase = .running
            parts.queue.prepend(.introduce(parts.newcomers))
            parts.newcomers = []
        }
    }

    func enqueue(_ step: Step) {
        parts.withLock { if $0.phase != .stopped { $0.queue.append(step) } }
    }

    /// Takes an effect's event. The effect waits for the main actor, so it cannot flood a busy interface.
    func deliver(_ event: Event, from ticket: Runner.Ticket) async {
        enqueue(.event(event, from: ticket))
        if parts.withLock({ $0.isConfinedToMainActor }) { await MainActor.run { drain() } } else { drain() }
    }

    func report(_ error: any Error) {
        parts.withLock { $0.failureHandler }(error)
    }

    /// Works off the queue, unless another caller is doing so already.
    func drain() {
        let isMine = parts.withLock { parts in
            guard parts.phase == .running, !parts.isDraining else { return false }
            parts.isDraining = true
            return true
        }
        guard isMine else { return }
        while let step = nextStep() { perform(step) }
    }

    private func wake() {
        if parts.withLock({ $0.isConfinedToMainActor }) { Task { @MainActor in drain() } } else { drain() }
    }

    private func nextStep() -> Step? {
        parts.withLock { parts in
            let step = parts.queue.popFirst()
            if step == nil { parts.isDraining = false }
            if case .introduce(let runners) = step { parts.runners += runners }
            return step
        }
    }

    private func perform(_ step: Step) {
        switch step {
        case .introduce(let runners):
            let state = state
            for runner in runners { runner.react(to: state, in: self) }
        case .event(let event, let ticket):
            guard ticket?.isValid ?? true else { return }
            let (state, observers, runners) = current.withLock { state in
                let (observers, runners) = parts.withLock { ($0.observers, $0.runners) }
                for observer in observers { observer.reducing(event) }
                reduce(&state, event)
                return (state, observers, runners)
            }
            for observer in observers { observer.reduced(event, state) }
            for runner in runners { runner.react(to: state, in: self) }
        }
    }
}

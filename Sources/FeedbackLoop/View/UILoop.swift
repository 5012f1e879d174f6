import Observation

/// A ``Loop`` for a user interface: it reduces on the main actor, renders its states and takes a view's events.
///
///     let ui = UILoop(Loop(initial: Form(), reduce: Form.reduce))
///     ui.render(on: view) { view, form in view.show(form) }
///     ui.start()
///     ui.binding(\.name, event: Form.Event.rename).value = "Ada"
///
/// ``state`` is observable, so a ``ViewBinding`` or SwiftUI can follow it frame by frame instead.
@MainActor
public final class UILoop<State: Sendable, Event: Sendable>: Observable {
    private let loop: Loop<State, Event>
    private let registrar = ObservationRegistrar()
    private var renderer: ((State) -> Void)?

    /// Takes over a loop that has not started. Events that others send to that loop move to the main actor too.
    public init(_ loop: Loop<State, Event>) {
        self.loop = loop
        loop.confineToMainActor()
        loop.onEvent { [weak self] _, state in
            MainActor.assumeIsolated { self?.publish(state) }
        }
    }

    /// The state after the last reduction.
    public var state: State {
        registrar.access(self, keyPath: \.state)
        return loop.state
    }

    /// Starts the loop. Events that were emitted earlier have been reduced when this returns.
    public func start() {
        loop.begin()
        loop.drain()
    }

    /// Stops the loop and cancels its effects.
    public func stop() { loop.stop() }

    /// Reduces an event before returning; or, if called before the start or while rendering, right after that.
    public func emit(_ event: Event) {
        loop.enqueue(.event(event, from: nil))
        loop.drain()
    }

    /// Calls `body` with the current state and every later one, in place of any earlier `render`.
    ///
    /// The view is held weakly, so it can own the loop. Use the closure's parameter rather than capturing the view.
    public func render<View: AnyObject>(on view: View, _ body: @escaping @MainActor (View, State) -> Void) {
        renderer = { [weak view] state in
            if let view { body(view, state) }
        }
        body(view, loop.state)
    }

    /// A value for a control to edit: reading it reads the state, and setting it emits an event.
    public func binding<Value>(_ keyPath: KeyPath<State, Value>, event: @escaping (Value) -> Event) -> TwoWayBinding<
        Value
    > {
        TwoWayBinding(read: { self.state[keyPath: keyPath] }, write: { self.emit(event($0)) })
    }

    private func publish(_ state: State) {
        registrar.withMutation(of: self, keyPath: \.state) {}
        renderer?(state)
    }
}

/// One part of a ``UILoop``'s state that a control can read and set. It keeps the loop alive.
@MainActor
public struct TwoWayBinding<Value> {
    fileprivate let read: () -> Value
    fileprivate let write: (Value) -> Void

    /// The value in the current state. Setting it emits an event, so the reducer has the last word.
    public var value: Value {
        get { read() }
        nonmutating set { write(newValue) }
    }
}

import Observation

/// Keeps a view in step with an `@Observable` model.
///
///     binding = ViewBinding(model, to: self) { view, model in view.label.text = model.title }
///
/// - The view is refreshed once at once. After that it is refreshed on the frame that follows a change to a property
///   that the last refresh read: once, however many changed, and never inside a setter.
/// - The binding holds the model, and holds the view weakly, so the view can own it. It ends when it is cancelled or
///   released, or when the view is gone.
/// - Change the model on the main actor, and not from inside the refresh.
@MainActor
public final class ViewBinding {
    private let clock: any FrameClock
    private var refresh: (() -> Void)?

    /// Binds a view to a model. Use the closure's parameter rather than capturing the view.
    public init<Model: Observable, View: AnyObject>(
        _ model: Model,
        to view: View,
        clock: any FrameClock = TimedFrameClock(),
        refresh: @escaping @MainActor (View, Model) -> Void
    ) {
        self.clock = clock
        self.refresh = { [weak view] in
            if let view { refresh(view, model) }
        }
        refreshAndTrack()
    }

    /// Ends the binding. A refresh that is waiting for its frame does not happen.
    public func cancel() { refresh = nil }

    private func refreshAndTrack() {
        guard let refresh else { return }
        // Tracking reports only the first change, which is what folds many changes into one refresh.
        withObservationTracking(refresh) { [weak self, clock] in
            clock.onNextFrame { [weak self] in self?.refreshAndTrack() }
        }
    }
}

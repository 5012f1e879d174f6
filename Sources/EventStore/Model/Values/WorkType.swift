/// The types of the events in which a bus keeps track of its timers and effects.
///
/// Their data is the bus's own, but for the input that a timer holds. An erase of fields has to know that.
package enum WorkType: String {
    case timerSet = "Bus.TimerSet"
    case timerCancelled = "Bus.TimerCancelled"
    case effectStarted = "Bus.EffectStarted"
    case effectFailed = "Bus.EffectFailed"
    case effectInterrupted = "Bus.EffectInterrupted"
    case discarded = "Bus.WorkDiscarded"

    /// The app's event that an event holds: itself, or a timer's input.
    static func appEvent(in stored: EncodedEvent) -> EncodedEvent {
        guard stored.type == timerSet.rawValue, let input = stored.data["input"], let type = input["type"]?.string,
            let data = input["data"], let version = input["schema"]?.int
        else { return stored }
        return (type, data, version)
    }
}

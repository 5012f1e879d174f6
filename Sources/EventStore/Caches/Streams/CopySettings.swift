/// When a handle copies events by stream. No answer depends on it, and tests lower it to reach with few events what takes
/// millions.
package struct CopySettings: Sendable {
    /// The positions that one copy covers.
    package var stretch: Int
    /// Detours to this many of the newest events do not count. An app that reads what it has just written gains nothing
    /// from a copy, which is behind as soon as it is made.
    package var freshEvents: Int
    /// A read makes detours if it wants at most one in this many of the events that were unpacked for it.
    package var scatteredShare: Int
    /// One detour takes about as long as copying this many events.
    package var eventsPerDetour: Int
    /// Opening a copy takes about as long as this many detours. A process that reads one short stream never pays for it.
    package var detoursBeforeLooking: Int
    /// A simulation needs the work to run on the thread that caused it.
    var usesThread = true

    package init(
        stretch: Int = 1 << 18, freshEvents: Int = 1 << 14, scatteredShare: Int = 4, eventsPerDetour: Int = 8,
        detoursBeforeLooking: Int = 16
    ) {
        self.stretch = stretch
        self.freshEvents = freshEvents
        self.scatteredShare = scatteredShare
        self.eventsPerDetour = eventsPerDetour
        self.detoursBeforeLooking = detoursBeforeLooking
    }
}

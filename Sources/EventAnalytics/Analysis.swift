import EventFormats
import EventStore

/// Exact answers about a selection of events: counts, groups, funnels and retention.
///
/// ```swift
/// let steps = try await log.withView { view in
///     try Analysis(of: view, where: ["data.plan=pro"]).funnel(["signup", "purchase"], actor: "data.user")
/// }
/// ```
///
/// A field is `type`, `stream`, `id`, `data.a.b` or `metadata.a`. Each question scans the log on all cores and blocks
/// until it is answered. It throws `.invalidInput` if events match but none of them has a field that it names.
public struct Analysis: Sendable {
    let view: LogView
    let filter: EventFilter
    let zone: Zone
    /// What one core may spend on the names of actors.
    package var actorByteLimit = 128 << 20

    /// Selects events.
    ///
    /// - Parameters:
    ///   - view: The log, up to one commit.
    ///   - query: The events to look at.
    ///   - tests: Comparisons that an event must pass, such as `data.total>=100`.
    ///   - timeZone: Where days begin and end: a name such as `Europe/Berlin`, or an offset such as `+05:30`.
    public init(of view: LogView, matching query: Query = .all, where tests: [String] = [], timeZone: String = "UTC")
        throws
    {
        let filter = EventFilter(query: query, tests: try tests.map(FieldTest.init))
        self.init(of: view, filter: filter, zone: try Zone(named: timeZone))
    }

    package init(of view: LogView, filter: EventFilter, zone: Zone) {
        self.view = view
        self.filter = filter
        self.zone = zone
    }
}

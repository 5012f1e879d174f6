import EventFormats
import EventStore

/// Exact answers about a selection of events: counts, groups, funnels, lists of actors, retention, visits, paths and fields.
///
/// ```swift
/// let steps = try await log.withView { view in
///     try Analysis(of: view, where: ["data.plan=pro"]).funnel(["signup", "purchase"], actor: "data.user")
/// }
/// ```
///
/// A field is `type`, `stream`, `id`, `data.a.b` or `metadata.a`. Each question works on all cores and blocks until it
/// is answered. It throws `.invalidInput` if events match but none of them has a field that it counts by.
///
/// On a pruned log, a query that starts at a time or after a position is the error `.pruned` if pruned events may have
/// matched it. Any other is answered from the events that are left: see ``beginning()``.
///
/// The first question about a field reads the log, and keeps that field as a column among the log's caches. Later ones
/// read the column and the events after it.
public struct Analysis: Sendable {
    /// Sizes that no answer depends on. Tests lower them, to reach with few events what takes millions.
    package struct Tuning: Sendable {
        /// The positions that one file of a column covers, and that one core takes at a time.
        package var stripe = 1 << 18
        /// A column is saved once it has this many rows more than its file.
        package var rowsWorthSaving = 4096
        /// What one core may spend on the distinct values of a stripe.
        package var valueBytes = 32 << 20
        /// A field whose dictionary takes this much adds no more stripes to it. Those have values of their own.
        package var dictionaryBytes = 64 << 20
        /// The events that a question takes at a time.
        package var batchRows = 8192
        /// The most bits in a set of pairs that has one for each pair that could occur.
        package var gridBits = 1 << 27
        /// What a question may spend on keys or on actors before it takes them a slice at a time.
        package var keyBytes = 160 << 20
        /// What all columns may take however small the log is, or nil for the usual.
        package var leastAllowance: Int?

        package init() {}
    }

    /// How numbers that are stored as strings are written. If it is nil, as by default, they are as JSON's numbers.
    public var decimalMark: DecimalMark? {
        get { filter.decimalMark }
        set { filter.decimalMark = newValue }
    }

    /// A field, such as an anonymous id, that tells whose event it is when the actor's field does not.
    ///
    /// Such an event belongs to the earliest actor that any event of the log names beside the same alias. Failing that,
    /// the alias is an actor of its own.
    public var alias: String?

    /// Swift types whose former names, upcasts and splits apply. By default only the renames that the log
    /// remembers do.
    ///
    /// ```swift
    /// analysis.domainEvents = [Account.self]
    /// ```
    ///
    /// An old event then has the type and the data that today's code would store. No column is kept of that, so the
    /// parts of the log that hold old events are read and decoded for each question.
    public var domainEvents: [any DomainEvent.Type] = []

    /// Lets a step name a type that the log has never had, which then gets a warning.
    ///
    /// By default that is the error `.invalidInput` in lists of actors and in retention, since a mistyped step would list the
    /// wrong people. A funnel shows such a step as 0, so there it is always a warning.
    ///
    /// A type is known if the log has or has pruned such an event, or if a Swift program has declared it. In an empty
    /// log, every type counts as known.
    public var allowsUnknownSteps = false

    /// Hears of whatever makes an answer doubtful, on the thread that asked. If it is nil, as by default, each becomes
    /// a diagnostic of the log.
    public var onWarning: (@Sendable (AnalysisWarning) -> Void)?

    package var tuning = Tuning()
    /// Whether the question names the position to start after, even if that is 0.
    package var namesFirstPosition = false
    let view: LogView
    package let zone: Zone
    var filter: EventFilter

    var upcasts: Upcasts { get throws { try Upcasts(of: domainEvents, in: view) } }

    /// Selects events.
    ///
    /// - Parameters:
    ///   - view: The log, up to one commit.
    ///   - query: The events to look at.
    ///   - tests: Tests that an event must pass, such as `data.total>=100` or `data.page~^/docs/`.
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

import EventAnalytics
import EventStoreCommandLine

extension StatsQuestion {
    static let commonOptions = [.statsFormat, .statsPage] + FilterOptions.all

    /// Each question's page of help. Its options are all that it takes.
    static let topics = [
        topic(
            "funnel", "Count the actors who took some steps in order", operands: "STEP STEP...",
            details: """
                A STEP is a type, with any tests in brackets: 'view[data.page=/pricing]'. Any event of the first step starts an \
                attempt, and each actor counts once, by the attempt that got furthest. With --by, it counts in each group in \
                which it made one. --dropped lists those who got to one step and no further.

                Other events may come between the steps, and one event fills one step. Events with equal times count \
                in whichever order gets furthest. A window is inclusive. Each step is filled as early as it can be, \
                and its median time is over the actors who reached it. \
                The median of an even count is midway between the middle two. In JSON, the rates run from 0 to 1.
                """,
            options: [.by, .actor, .alias, .window, .dropped, .allowUnknownSteps],
            Command.Example(
                "Who buys within a week", "todolog stats funnel signup cart purchase --window 7d --by data.country")),
        topic(
            "actors", "List who did some things and not others",
            details: "A STEP is as in a funnel, and the order of the steps does not matter. The names are sorted.",
            options: [.did, .didNot, .actor, .alias, .allowUnknownSteps],
            Command.Example("Who filled a cart and did not buy", "todolog stats actors --did cart --not purchase")),
        topic(
            "retention", "Count how many actors come back",
            details: """
                Groups actors by the period in which they started, and counts how many came back in each. A STEP is as \
                in a funnel. A return counts if its time is that of the start or later, so one event can be both. With \
                --by, an actor goes under the value on the event that it starts with.
                """,
            options: [.by, .actor, .alias, .period, .start, .returning, .allowUnknownSteps],
            Command.Example("Monthly cohorts as a page", "todolog stats retention --period month --html retention.html")
        ),
        topic(
            "visits", "Count and measure spells of activity",
            details:
                "A visit is an actor's events with no long pause between them. It lasts from the first to the last.",
            options: [.actor, .alias, .gap],
            Command.Example("Visits of users", "todolog stats visits --actor data.user --gap 20m")),
        topic(
            "paths", "Show what actors do first",
            details: """
                A path is the types of an actor's first events, in order of time. With --from, actors who have no such \
                event are left out.
                """,
            options: [.actor, .alias, .from, .steps, .top],
            Command.Example("What people do after a search", "todolog stats paths --from search --top 10")),
        topic(
            "fields", "List what the events' data holds",
            details: """
                Use these names with --by, --unique, --measure and --where. An array is one field, and the count \
                includes nulls. The examples are the first three values of up to 200 bytes.
                """,
            options: [], Command.Example("What there is to ask about", "todolog stats fields --type purchase")),
    ]

    private static func topic(
        _ name: String, _ summary: String, operands: String = "", details: String, options: [Option],
        _ example: Command.Example
    ) -> Command {
        Command(
            name: "stats \(name)", summary: summary, operands: Command.Operands(operands), details: details,
            options: options + commonOptions,
            examples: [example]
        ) { try Command.stats.run($0) }
    }
}

extension Option {
    static let by = Option("by", "KEY[,KEY]", help: "Group by these keys", repeats: true)
    static let unique = Option("unique", "FIELD", help: "Count this field's different values")
    static let measure = Option("measure", "FIELD", help: "Give this field's sum, min, max and mean")
    static let percentiles = Option(
        "percentiles", "P[,P]", help: "Also give these percentiles of the measure, such as 50,95", repeats: true)
    static let top = Option("top", "N", help: "Keep the N greatest groups or paths")
    static let sort = Option(
        "sort", choices: Grouping.Figure.all.map(\.description), help: "What makes a group great (default count)")
    static let actor = Option("actor", "FIELD", help: "Whose event it is (default stream)")
    static let alias = Option("alias", "FIELD", help: "An anonymous id, for events without the actor")
    static let window = Option("window", "DURATION", help: "Longest time from a funnel's first step")
    static let period = Option(
        "period", choices: ["day", "week", "month", "year"], help: "The length of a cohort (default week)")
    static let change = Option("change", help: "Give every period a row, and its change from the one before")
    static let dropped = Option("dropped", "N", help: "List those who reached step N, from 1, and no further")
    static let did = Option("did", "STEP", help: "Only actors who took all of these steps", repeats: true)
    static let didNot = Option("not", "STEP", help: "Only actors who took none of these steps", repeats: true)
    static let start = Option("start", "STEP", help: "What puts an actor in a cohort (default any event)")
    static let returning = Option("return", "STEP", help: "What counts as coming back (default any event)")
    static let allowUnknownSteps = Option(
        "allow-unknown-steps", help: "Only warn of a step whose type the log has never had")
    static let gap = Option("gap", "DURATION", help: "A longer pause starts a visit (default 30m)")
    static let from = Option("from", "TYPE", help: "Start each path at the first event of this type")
    static let steps = Option("steps", "N", help: "The most events in a path (default 3)")
}

import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let dashboard = Command(
        name: "dashboard",
        summary: "Answer several questions on one page",
        operands: Operands("FILE", completion: .files),
        details: """
            Each line of FILE is 'Title: arguments of stats', quoted as in a shell and never run by one. A first line \
            '# Title' names the page. All questions are answered on one view of the log. The page loads nothing and runs \
            no script, so it can be mailed or served as it is. With --follow it is replaced as events come, and reloads \
            itself.

            Other lines that start with # are comments. --since, --until, --tz and --decimal-mark hold for each \
            question that has none of its own. A period that is not over, or is covered only in part, is pale and \
            dashed. A new page gets the permissions that your umask allows, and a replaced one keeps its own.

            --follow reads FILE once, and writes the page at most twice a second. An idle log costs no CPU, so --since \
            7d moves on only with the next event. If a question later cannot be answered, its card says why and the \
            others go on.
            """,
        options: [.dashboardPage, .follow, .allowUnknownSteps, .encoding] + DashboardFile.sharedOptions,
        examples: [
            Example("Write the page once", "todolog dashboard shop.txt -o shop.html"),
            Example(
                "Keep it current for a web server", "todolog dashboard shop.txt -o /var/www/html/shop.html --follow"),
        ]
    ) { try Dashboard($0).run() }
}

extension Option {
    fileprivate static let dashboardPage = Option("output", "FILE", help: "The page to write", short: "o")
}

private final class Dashboard {
    /// What a page was made from.
    private struct Source {
        let firstPosition: Int
        let end: Checkpoint
    }

    private static var reloadSeconds: Int { 5 }
    /// The least time from one page to the next, so that a busy log does not keep the cores busy too.
    private static var leastPause: Duration { .milliseconds(500) }

    private let call: Invocation
    private let path: String
    private let file: DashboardFile
    private let follows: Bool
    private let store: Store
    /// Nil until the first page has been written.
    private var source: Source?
    /// What has been said on stderr, which a follower would otherwise repeat for every page.
    private var said: Set<String> = []

    init(_ call: Invocation) throws {
        let arguments = call.arguments
        guard let path = arguments.value(.dashboardPage) else { throw Failure("dashboard needs -o PAGE") }
        follows = arguments.has(.follow)
        guard path != "-" || !follows && !call.wantsJSON else {
            throw Failure("with \(follows ? "--follow" : "--json") the page cannot go to stdout; name a file")
        }
        guard !FileSink.wouldReplace(arguments.operands[0], at: path) else {
            throw Failure("the page would replace \(path), which holds the questions")
        }
        _ = try FilterOptions.filter(from: arguments)
        self.call = call
        self.path = path
        file = try Failure.namingFlags {
            try DashboardFile(at: arguments.operands[0], encoding: arguments.value(.encoding), sharing: arguments)
        }
        store = try call.store(for: follows ? .following : .reading, mayIdle: follows)
    }

    func run() throws -> ExitCode {
        try Progress.show("Counting") { _ in try writePage() }
        guard follows else { return .done }
        _ = try Subscription(to: store).first { () -> Never? in
            guard try store.read(hasChanged) else { return nil }
            let taken = try ContinuousClock().measure(writePage)
            store.pause(for: max(Self.leastPause, taken))
            return nil
        }
        return .done
    }

    private func hasChanged(_ view: LogView) throws -> Bool {
        guard let source, try view.firstPosition == source.firstPosition else { return true }
        return try view.news(matching: .all, since: source.end) != nil
    }

    private func writePage() throws {
        let (answers, made) = try store.read { view in
            let made = Source(firstPosition: try view.firstPosition, end: try view.checkpointInHandle)
            let answers = try file.entries.map { entry in
                try source == nil ? .success(firstAnswer(to: entry, on: view)) : laterAnswer(to: entry, on: view)
            }
            return (answers, made)
        }
        let cards = zip(file.entries, answers).map(card)
        let now = store.now.wholeSeconds
        let last = made.end.position
        let range =
            last < made.firstPosition ? "no events" : "positions \(made.firstPosition.grouped) to \(last.grouped)"
        try Document(
            title: file.title,
            remarks: ["Made on \(now.description.dropLast().replacing("T", with: " at ")) UTC, from \(range)."],
            body: "\(markup: cards)", isDashboard: true,
            reloadSeconds: follows ? Self.reloadSeconds : nil
        ).write(to: path)

        if call.wantsJSON {
            try call.output.line(json: [
                "questions": JSON(cards.count), "position": JSON(last), "time": JSON(now.description),
            ])
            try call.output.flush()
        } else if source == nil, path != "-" {
            Console.note("Wrote \(path)")
        }
        source = made
    }

    /// A step that is unknown at the start is probably mistyped, so that is an error in a funnel too.
    private func firstAnswer(to entry: DashboardFile.Entry, on view: LogView) throws -> StatsAnswer {
        let allowsUnknownSteps = [call.arguments, entry.question.arguments].contains { $0.has(.allowUnknownSteps) }
        return try file.naming(line: entry.line) {
            let answer = try entry.question.answer(on: view, app: call.app, allowsUnknownSteps: allowsUnknownSteps)
            if !allowsUnknownSteps, let unknown = answer.warnings.first(where: \.isOfUnknownStep) {
                throw unknown.asError
            }
            return answer
        }
    }

    /// An erase may leave a question without an answer. The page must move on regardless, or it would keep what was erased.
    private func laterAnswer(to entry: DashboardFile.Entry, on view: LogView) throws -> Result<StatsAnswer, Failure> {
        do {
            return .success(try entry.question.answer(on: view, app: call.app, allowsUnknownSteps: true))
        } catch let error as EventStoreError where [.invalidInput, .pruned].contains(error.kind) {
            // A prune that overtook the view is news too, so the next page follows at once.
            return .failure(Failure(error))
        }
    }

    private func card(for entry: DashboardFile.Entry, showing result: Result<StatsAnswer, Failure>) -> Markup {
        let page: ReportPage
        let doubts: [String]
        switch result {
        case .success(let answer):
            page = answer.report.page
            doubts = answer.doubts
        case .failure(let failure):
            page = .empty("This cannot be answered now")
            doubts = [failure.message]
        }
        for doubt in doubts { sayOnce("line \(entry.line): \(doubt)") }
        let remarks = [try? result.get().pruningNote].compactMap { $0 } + doubts.map { "Note: \($0)" }
        return page.card(titled: entry.title, scope: entry.question.filters, remarks: remarks)
    }

    private func sayOnce(_ message: String) { if said.insert(message).inserted { Console.warn(message) } }
}

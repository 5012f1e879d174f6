import EventFormats
import EventStore
import EventStoreCommandLine

/// The titled questions of a dashboard, as its file lists them.
struct DashboardFile {
    struct Entry {
        let title: String
        let question: StatsQuestion
        let line: Int
    }

    /// Options of the dashboard itself, which hold for each question that does not have its own.
    static let sharedOptions = [FilterOptions.since, FilterOptions.until, FilterOptions.decimalMark, .timeZone]
    /// Options of `stats` that make no sense for a part of a page.
    private static let refusedOptions: [Option] = [.statsFormat, .statsPage, .json, .help, .store, .cluster, .keyFile]
    private static var longestLine: Int { 1 << 20 }

    private(set) var title = "Dashboard"
    private(set) var entries: [Entry] = []
    private let name: String

    init(at path: String, encoding: String?, sharing shared: Arguments) throws {
        let lines = try LineReader(Descriptor.reading(path), encoding: encoding)
        name = lines.name
        var isFirst = true
        while let text = try lines.nextText(limitBytes: Self.longestLine)?.trimmed {
            guard !text.isEmpty else { continue }
            guard !text.contains("\r") else { throw lines.error("lines end in a lone CR; save it with LF or CRLF") }
            defer { isFirst = false }
            // A title such as "#1 sellers" is no comment.
            if text.hasPrefix("#"), text.dropFirst().first?.isNumber != true {
                if isFirst, case let heading = String(text.drop { $0 == "#" }).trimmed, !heading.isEmpty {
                    title = heading
                }
                continue
            }
            let (title, words) = try naming(line: lines.number) { try Self.split(text) }
            let question = try naming(line: lines.number) { try Self.question(words, sharing: shared) }
            entries.append(Entry(title: title, question: question, line: lines.number))
        }
        guard !entries.isEmpty else {
            throw Failure("\(name) has no questions; each line is 'Title: arguments of stats'")
        }
    }

    /// Says where a question that cannot be answered stands. Other errors, as of the store, pass as they are.
    func naming<Result>(line: Int, _ work: () throws -> Result) throws -> Result {
        do {
            return try work()
        } catch let error as EventStoreError where Failure(error).code == .badInput {
            // It keeps its kind, by which a read that was overtaken knows to start again.
            throw EventStoreError(error.kind, "\(name), line \(line): \(error.message)", remedy: error.remedy)
        } catch let failure as Failure {
            throw Failure("\(name), line \(line): \(failure.message)", code: failure.code)
        }
    }

    /// A title may hold colons too, so it ends at the first one after which arguments begin.
    private static func split(_ line: String) throws -> (title: String, words: [String]) {
        let colons = line.indices.filter { line[$0] == ":" }
        let starts = StatsQuestion.names + ["stats", "todolog"]
        let fitting = colons.first { colon in
            let next = line[colon...].dropFirst().split(whereSeparator: \.isWhitespace).first
            return next.map { $0.hasPrefix("--") || starts.contains(String($0)) } ?? true
        }
        guard let colon = fitting ?? colons.first(where: { line[$0...].dropFirst().first?.isNumber != true }),
            colon > line.startIndex, !line.hasPrefix("--")
        else {
            throw Failure("expected 'Title: arguments of stats'")
        }
        var words = try String(line[colon...].dropFirst()).shellWords()[...]
        if let word = words.first(where: { $0 == "|" || $0.hasPrefix("—") || $0.hasPrefix("–") }) {
            throw Failure(
                word == "|"
                    ? "no shell runs a line, so it can have no pipe" : "'\(word)' has a typographic dash; type --")
        }
        // People paste the whole command.
        for name in ["todolog", "stats"] where words.first == name { words.removeFirst() }
        return (String(line[..<colon]).trimmed, Array(words))
    }

    private static func question(_ words: [String], sharing shared: Arguments) throws -> StatsQuestion {
        var arguments = try Program.todolog.arguments(words, of: .stats)
        if let option = refusedOptions.first(where: arguments.has) {
            throw Failure("\(option.spelling) does not apply to a question of a dashboard")
        }
        for option in sharedOptions where !arguments.has(option) {
            arguments.given[option.name] = shared.given[option.name]
        }
        return try StatsQuestion(arguments)
    }
}

extension String {
    fileprivate var trimmed: String {
        String(drop(while: \.isWhitespace).reversed().drop(while: \.isWhitespace).reversed())
    }
}

import EventBus
import EventStore
import EventStoreSQLite
import Foundation

/// Answers each line of its input with one line. Its clock moves only when it is told the day.
@main
enum LendingCommand {
    static let usage = """
        day N | join MEMBER NAME | forget MEMBER | add ID TITLE | lend ID MEMBER | return ID CONDITION | withdraw ID | \
        undo POSITION | erase ID | list | status ID... | timers | first | backup FOLDER
        """

    static func main() async throws {
        let clock = ManualClock()
        let start = clock.now
        let library = try await Library(clock: clock)
        while let line = readLine() {
            let words = line.split(separator: " ").map(String.init)
            var answer: String
            do {
                if words.count == 2, words[0] == "day", let day = Int(words[1]) {
                    clock.advance(
                        by: .microseconds(start.microseconds - clock.now.microseconds) + .seconds(day * 86_400))
                    try await library.bus.runDueWork()
                    answer = "ok"
                } else {
                    answer = try await run(words, in: library)
                }
            } catch let refusal as Refusal {
                answer = "refused: \(refusal)"
            } catch {
                answer = "error: \(error)"
            }
            FileHandle.standardOutput.write(Data("\(answer)\n".utf8))
        }
    }

    private static func run(_ words: [String], in library: Library) async throws -> String {
        switch (words.first, words.count) {
        case ("add", 3): return try await "at \(library.add(words[1], title: words[2]).position)"
        case ("lend", 3): return try await "at \(library.lend(words[1], to: words[2]).position)"
        case ("return", 3): return try await "at \(library.takeBack(words[1], condition: words[2]).position)"
        case ("withdraw", 2): return try await "at \(library.withdraw(words[1]).position)"
        case ("join", 3): try await library.join(words[1], named: words[2])
        case ("forget", 2): try await library.forget(words[1])
        case ("erase", 2): try await library.log.erase(stream: Item(id: words[1]).stream)
        case ("backup", 2): try await library.log.backup(to: words[1])
        case ("undo", 2):
            guard let position = Int(words[1]) else { return usage }
            try await library.log.retract(position...position)
        case ("first", 1): return try await String(library.log.firstPosition)
        case ("timers", 1): return try await library.bus.pendingWork().map(\.key).sorted().joined(separator: ", ")
        case ("list", 1):
            let rows: [String] = try await library.shelf.query(
                "select id || ' ' || title || ' ' || iif(is_out, coalesce(borrower, 'someone'), '-') from shelf order by id"
            )
            return rows.joined(separator: ", ")
        case ("status", _):
            var lines: [String] = []
            for id in words.dropFirst() { lines.append(try await library.status(of: id)) }
            return lines.filter { !$0.isEmpty }.joined(separator: ", ")
        default: return usage
        }
        return "ok"
    }
}

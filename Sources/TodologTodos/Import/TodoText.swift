import EventFormats
import EventStore

/// The todo.txt format: one task a line, as in `x (A) 2026-03-02 2026-03-01 Call Mum +family due:2026-03-05`.
enum TodoText {
    /// - Parameter isCertain: False if the text may as well be something else.
    static func tasks(in text: Bytes, file: String, atMost limit: Int, isCertain: Bool) throws -> [ImportedTask] {
        var lines: [String] = []
        var rest = text[...]
        while lines.count < limit, let start = rest.firstIndex(where: { $0 > UInt8(ascii: " ") }) {
            let bytes = Bytes(rebasing: rest[start...].prefix { $0 != UInt8(ascii: "\n") && $0 != UInt8(ascii: "\r") })
            guard isCertain || !TaskwarriorExport.couldHold(line: bytes) else {
                let cause = "this is JSON, but what comes before it is not; remove that to import a Taskwarrior export"
                throw EventStoreError(cause, in: file, text: text, offset: start)
            }
            guard bytes.count <= 1 << 16 else {
                throw EventStoreError("the task is over the limit of 64 KiB", in: file, text: text, offset: start)
            }
            lines.append(String(decoding: bytes, as: UTF8.self))
            rest = rest[(start + bytes.count)...]
        }
        if !isCertain, let form = otherForm(of: Array(lines.prefix(40)), named: file) {
            throw InputProblem(
                "\(file) looks like \(form), and not like todo.txt or a Taskwarrior export; if each line is a task, say so with \(.format("todo.txt"))"
            )
        }
        var identities = TaskIdentities()
        return lines.compactMap { Line($0)?.task(among: &identities) }
    }

    /// Any line is a valid task, so only the whole can show that a file is something else.
    private static func otherForm(of lines: [String], named file: String) -> String? {
        guard let first = lines.first else { return nil }
        if first.hasPrefix("TYPE"), first.contains("CONTENT") { return "a Todoist export" }
        // People put a blank after a comma, and tables do not.
        let isTable = ",;\t".contains { separator in
            first.contains(separator) && !first.contains("\(separator) ") && lines.count > 1
                && lines.prefix(3).allSatisfy { $0.contains(separator) }
        }
        if isTable { return "a table" }
        if first.hasPrefix("<"), first.contains(">") { return "XML or HTML" }
        if first == "BEGIN:VCALENDAR" { return "a calendar" }
        if lines.contains(where: { line in ["- [", "* [", "* TODO", "{\\rtf"].contains(where: line.hasPrefix) }) {
            return "a list with markup"
        }
        let endings = file.lowercased().split(separator: "/").last?.split(separator: ".").dropFirst() ?? []
        let isMarked = 2 * lines.count { Line($0)?.hasMarks == true } > lines.count
        return isMarked || endings.isEmpty || endings.contains { $0 == "txt" || $0 == "todo" }
            ? nil : "a .\(endings.joined(separator: ".")) file"
    }

    private struct Line {
        var isCompleted = false
        var completedAt: Timestamp?
        var createdAt: Timestamp?
        var priority: Character?
        var title = ""

        /// Whether it uses anything of the format.
        var hasMarks: Bool {
            isCompleted || priority != nil || createdAt != nil || title.contains(" +") || title.contains(" @")
        }

        /// Nil for a blank line.
        init?(_ text: String) {
            // Files that were joined with `cat` have a byte order mark in the middle, and old ones end in control-Z.
            let all = text.drop { $0 == "\u{FEFF}" || $0 == "\u{1A}" }.split(whereSeparator: \.isWhitespace)
            guard !all.isEmpty else { return nil }
            var words = all[...]
            isCompleted = Self.take(from: &words) { $0 == "x" ? true : nil } ?? false
            // Programs differ on whether a completed task's priority comes before or after its date.
            priority = Self.take(from: &words, Self.priority)
            if isCompleted { completedAt = Self.take(from: &words, Self.date) }
            if isCompleted, priority == nil { priority = Self.take(from: &words, Self.priority) }
            createdAt = Self.take(from: &words, Self.date)
            let description = words.filter { !takeTag($0) }
            title = (description.isEmpty ? all : description).joined(separator: " ")
        }

        func task(among identities: inout TaskIdentities) -> ImportedTask {
            // Completing a task or changing its priority leaves it the same todo.
            let id = identities.nextID(for: "\(createdAt?.description ?? "") \(title)")
            let change = TodoChange(
                id: id, title: title, subtitle: priority.flatMap { $0 == "A" ? nil : "priority: \($0)" } ?? "",
                priority: priority == "A" ? .high : .normal, createdAt: createdAt, completedAt: .some(completedAt))
            return ImportedTask(change: change, isCompletedWithoutDate: isCompleted && completedAt == nil)
        }

        /// Takes a `created:` or `pri:` tag, unless the start of the line has settled that field.
        private mutating func takeTag(_ word: Substring) -> Bool {
            if createdAt == nil, word.hasPrefix("created:"), let date = Self.date(word.dropFirst(8)) {
                createdAt = date
            } else if priority == nil, word.hasPrefix("pri:"), let letter = Self.priority("(\(word.dropFirst(4)))") {
                priority = letter
            } else {
                return false
            }
            return true
        }

        private static func take<Value>(from words: inout ArraySlice<Substring>, _ read: (Substring) -> Value?)
            -> Value?
        {
            guard let value = words.first.flatMap(read) else { return nil }
            words.removeFirst()
            return value
        }

        private static func priority(_ word: Substring) -> Character? {
            guard word.utf8.count == 3, word.first == "(", word.last == ")" else { return nil }
            return word.dropFirst().first.flatMap { $0.isUppercase ? $0 : nil }
        }

        private static func date(_ word: Substring) -> Timestamp? {
            word.utf8.count == 10 ? "\(word)T00:00:00Z".withBytes { Timestamp(rfc3339: $0) } : nil
        }
    }
}

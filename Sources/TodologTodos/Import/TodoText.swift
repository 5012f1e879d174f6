import EventFormats
import EventStore

/// The todo.txt format: one task a line, as in `x (A) 2026-03-02 2026-03-01 Call Mum +family due:2026-03-05`.
enum TodoText {
    static func tasks(in text: Bytes, file: String, decoder: LenientDecoder) throws -> [ImportedTask] {
        if let offset = text.firstIndex(of: 0) {
            throw EventStoreError("this is not text, so it is no todo.txt file", in: file, text: text, offset: offset)
        }
        var identities = TaskIdentities()
        return try text.split { $0 == UInt8(ascii: "\n") || $0 == UInt8(ascii: "\r") }.compactMap { bytes in
            guard !TaskwarriorExport.couldHold(line: Bytes(rebasing: bytes)) else {
                let cause = "this is JSON, but what comes before it is not; remove that to import a Taskwarrior export"
                throw EventStoreError(cause, in: file, text: text, offset: bytes.startIndex)
            }
            return Line(String(decoding: try decoder.utf8(of: Bytes(rebasing: bytes)), as: UTF8.self))?.task(
                among: &identities)
        }
    }

    private struct Line {
        var isCompleted = false
        var completedAt: Timestamp?
        var createdAt: Timestamp?
        var priority: Character?
        var title = ""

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

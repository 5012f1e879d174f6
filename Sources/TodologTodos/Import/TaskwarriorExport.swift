import EventFormats
import EventStore

/// What `task export` prints: an array of tasks, or one task a line, with or without commas between them.
enum TaskwarriorExport {
    /// A todo.txt line may start with a bracket too, so this looks for the start of an object, or an empty array.
    static func recognises(_ text: Bytes) -> Bool {
        var scanner = JSONScanner(text)
        if scanner.take(UInt8(ascii: "[")), scanner.take(UInt8(ascii: "]")) { return scanner.peek() == nil }
        return scanner.take(UInt8(ascii: "{")) && [UInt8(ascii: "\""), UInt8(ascii: "}"), nil].contains(scanner.peek())
    }

    /// Whether a line starts as those of an export do: with a key, after any brackets.
    static func couldHold(line: Bytes) -> Bool {
        var scanner = JSONScanner(line)
        _ = scanner.take(UInt8(ascii: "["))
        let opensObject = scanner.take(UInt8(ascii: "{"))
        guard let key = try? scanner.scanKey() else { return false }
        return opensObject || key.hasText("description")
    }

    static func tasks(in text: Bytes, file: String, atMost limit: Int) throws -> [ImportedTask] {
        try escapingControls(in: text).withUnsafeBytes { try tasks(inJSON: $0, file: file, atMost: limit) }
    }

    /// Taskwarrior leaves most control characters in its strings as they are, which JSON forbids. It does escape line
    /// breaks, so one of those still means that a quote is missing.
    private static func escapingControls(in text: Bytes) -> [UInt8] {
        var json = [UInt8]()
        var isInString = false
        var isEscaped = false
        for byte in text {
            if isInString, byte < 0x20, byte != 0x0A, byte != 0x0D {
                json += #"\u00\#(byte < 0x10 ? "0" : "")\#(String(byte, radix: 16))"#.utf8
            } else {
                json.append(byte)
            }
            if byte == UInt8(ascii: "\""), !isEscaped { isInString.toggle() }
            isEscaped = byte == UInt8(ascii: "\\") && !isEscaped
        }
        return json
    }

    private static func tasks(inJSON text: Bytes, file: String, atMost limit: Int) throws -> [ImportedTask] {
        var scanner = JSONScanner(text)
        var identities = TaskIdentities()
        var tasks: [ImportedTask] = []
        var isInArray = false
        var start = 0
        do {
            while tasks.count < limit, scanner.peek() != nil || isInArray {
                if scanner.take(UInt8(ascii: isInArray ? "]" : "[")) {
                    isInArray.toggle()
                    continue
                }
                start = scanner.offset
                tasks.append(try task(scanner.scanValue(), among: &identities))
                _ = scanner.take(UInt8(ascii: ","))
            }
        } catch let error as JSONError {
            throw EventStoreError(error.reason, in: file, text: text, offset: error.offset)
        } catch let error as ShapeError {
            throw EventStoreError(error.description, in: file, text: text, offset: start)
        }
        return tasks
    }

    private static func task(_ json: JSONSlice, among identities: inout TaskIdentities) throws -> ImportedTask {
        var fields = Fields(json)
        guard let title = try fields.takeText("description"), !title.isBlank else {
            throw ShapeError("a Taskwarrior task needs a \"description\"")
        }
        let createdAt = try fields.takeTime("entry")
        let modifiedAt = try fields.takeTime("modified")
        let id = try fields.takeText("uuid") ?? identities.nextID(for: "\(createdAt?.description ?? "") \(title)")
        let status = fields.take("status", ifAmong: ["pending", "completed", "deleted"])
        // A recurring task is a template, and its occurrences are tasks of their own. Its status stays in the subtitle.
        let isTemplate = json.member("status")?.string?.lowercased() == "recurring"
        let completedAt = status == "completed" ? try fields.takeTime("end") ?? modifiedAt : nil
        let isHigh = fields.take("priority", ifAmong: ["h"]) != nil
        let change = TodoChange(
            id: id, title: title, subtitle: fields.rest, priority: isHigh ? .high : .normal, createdAt: createdAt,
            completedAt: .some(completedAt), deleted: status == "deleted" || isTemplate)
        return ImportedTask(
            change: change, isCompletedWithoutDate: status == "completed" && completedAt == nil,
            revision: modifiedAt?.description ?? "")
    }

    /// A task's attributes. Those that no field of a todo takes are left over for its subtitle.
    private struct Fields {
        private var values: [String: JSONSlice] = [:]

        init(_ task: JSONSlice) {
            for (key, value) in task.members where value.kind != .null && value.string != "" {
                values[key.string ?? ""] = value
            }
            // Taskwarrior works these two out anew for every export.
            values["id"] = nil
            values["urgency"] = nil
        }

        mutating func takeText(_ key: String) throws -> String? {
            guard let value = values.removeValue(forKey: key) else { return nil }
            guard let text = value.string else { throw ShapeError("\"\(key)\" must be a string") }
            return text
        }

        mutating func takeTime(_ key: String) throws -> Timestamp? {
            guard let value = values.removeValue(forKey: key) else { return nil }
            let text = Self.words(for: value)
            guard let time = try? TimeParser(zone: .utc).parse(text) else {
                throw ShapeError("\"\(key)\" must be a time such as 20260301T140000Z, not '\(text.prefix(40))'")
            }
            return time
        }

        /// Takes a value that is one of the lower-case `known` in any letter case.
        mutating func take(_ key: String, ifAmong known: [String]) -> String? {
            guard let text = values[key]?.string?.lowercased().filter({ !$0.isWhitespace }), known.contains(text) else {
                return nil
            }
            values[key] = nil
            return text
        }

        /// Such as `due: 20260305T000000Z; project: party; tags: mall, cash`.
        var rest: String {
            values.sorted { $0.key < $1.key }.map { "\($0.key): \(Self.words(for: $0.value))" }.joined(separator: "; ")
        }

        private static func words(for value: JSONSlice) -> String {
            if let text = value.string { return text }
            if value.kind == .array { return value.elements.map(words).joined(separator: ", ") }
            guard let note = value.member("description")?.string else { return JSON(value).description }
            return note + (value.member("entry").map { " (\(words(for: $0)))" } ?? "")
        }
    }
}

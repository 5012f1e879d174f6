import EventStore

/// Reads the rows in the array at a path of each top-level object, without holding that object whole.
final class NestedRowReader: RowReader {
    private(set) var line = 1

    private var json: JSONRowReader
    private let path: String
    private let inherits: Bool
    private let ordinary: UInt8

    /// For each object that is open, from the top down, the part of the path that is still to be found in it.
    private var open: [[UInt8]] = []
    private var isInArray = false
    /// Whether the innermost array or object has had no item yet.
    private var isAtStart = false
    private var hasRows = false
    private var objects = 0
    private var objectsWithoutRows = 0

    /// The members beside the path in the current object, as JSON, if rows inherit them.
    private var inherited: [(key: String, member: [UInt8])] = []
    /// The first keys that were met beside the path, for messages.
    private var keysSeen: [String] = []
    /// Inherited keys may follow the array, so its rows wait here for the end of their object.
    private var waiting = Spool()
    private var merged = ByteBuffer()

    init(_ json: JSONRowReader, path: String, rules: RowRules) {
        self.json = json
        self.path = path
        inherits = rules.options.rowsInherit
        ordinary = rules.keys.ordinary
    }

    func next(into row: inout Row) throws -> Bool {
        while true {
            if inherits, let (text, line) = try waiting.next() {
                self.line = line
                try scan(text, withInheritedKeysInto: &row)
                return true
            }
            if open.isEmpty {
                guard try json.findObject() else { return false }
                objects += 1
                hasRows = false
                inherited = []
                enterObject(lookingFor: Array(path.utf8))
            }
            while try findRow() {
                try json.scanRow(into: &row)
                line = json.line
                guard inherits else { return true }
                try waiting.add(row.bytes, line: line)
            }
            if !hasRows { objectsWithoutRows += 1 }
        }
    }

    func finish(into findings: inout Findings) throws {
        let place = InputPlace(file: json.name)
        if objects > 0 && objectsWithoutRows == objects {
            let hint = Suggestion.closest(to: path, among: keysSeen).map { "; did you mean '\($0)'?" } ?? ""
            throw InputProblem("no object has the array of \(.rows(path))\(hint)", at: place)
        }
        if objectsWithoutRows > 0 {
            let count = objectsWithoutRows.counting("object")
            findings.warnings.append(InputProblem("skipped \(count) without the array of \(.rows(path))", at: place))
        }
        if !inherits && !keysSeen.isEmpty {
            findings.notes.append(
                "\(place): left out the keys beside the rows: \(keysSeen.joined(separator: ", ").shortened(to: 100))")
        }
    }

    /// Goes on to the start of the next row. Returns false at the end of the top-level object.
    private func findRow() throws -> Bool {
        while let rest = open.last {
            let hasItem = try json.findItem(before: isInArray ? "]" : "}", isFirst: exchange(&isAtStart, with: false))
            switch (isInArray, hasItem) {
            case (true, true): return true
            case (true, false): isInArray = false
            case (false, true): try takeMember(lookingFor: rest)
            case (false, false): open.removeLast()
            }
        }
        return false
    }

    private func takeMember(lookingFor rest: [UInt8]) throws {
        let name = try json.scan { scanner throws(JSONError) in try scanner.scanKey() }.string ?? ""
        let first = try json.nextVisibleByte().map(Unicode.Scalar.init)
        if rest.elementsEqual(name.utf8) {
            hasRows = true
            guard first != "[" else {
                isInArray = true
                isAtStart = true
                return json.skipByte()
            }
            let value = try json.scanValue()
            guard value.kind != .null else { return }
            throw InputProblem(
                "\(.rows(path)) is \(value.bytes.excerpt), not an array",
                at: InputPlace(file: json.name, line: json.line))
        } else if first == "{", rest.starts(with: (name + ".").utf8) {
            enterObject(lookingFor: Array(rest.dropFirst(name.utf8.count + 1)))
        } else {
            let value = try json.scanValue()
            let fullName = String(decoding: path.utf8.dropLast(rest.count), as: UTF8.self) + name
            if keysSeen.count < 100, !keysSeen.contains(fullName) { keysSeen.append(fullName) }
            guard inherits else { return }
            inherited.append((name, JSON(stringLiteral: name).bytes + [UInt8(ascii: ":")] + JSON(value).bytes))
        }
    }

    private func enterObject(lookingFor rest: [UInt8]) {
        json.skipByte()
        open.append(rest)
        isAtStart = true
    }

    /// A row's own key wins over an inherited one, and a later inherited one over an earlier.
    private func scan(_ text: Bytes, withInheritedKeysInto row: inout Row) throws {
        let own = try JSONScanner.validate(text, depthLimit: JSONScanner.nestingLimit + 1)
        var taken = Set(own.members.compactMap(\.key.string))
        var hasMembers = !taken.isEmpty
        merged.truncate()
        merged.append(Bytes(rebasing: text.dropLast()))
        for (_, member) in inherited.reversed().filter({ taken.insert($0.key).inserted }).reversed() {
            if exchange(&hasMembers, with: true) { merged.append(literal: ",") }
            member.withUnsafeBytes { merged.append($0) }
        }
        merged.append(literal: "}")
        try row.scan(merged.bytes, ordinary: ordinary)
    }
}

extension UnsafeRawBufferPointer {
    /// The path of the first array of objects in this object, which may be cut short, or in the objects inside it.
    func pathOfNestedRows(depth: Int = 3) -> String? {
        var scanner = JSONScanner(self)
        var hasMore = try? scanner.beginObject()
        while hasMore == true, let key = (try? scanner.scanKey())?.string {
            var ahead = scanner
            if ahead.take(UInt8(ascii: "[")), ahead.peek() == UInt8(ascii: "{") { return key }
            if depth > 1, let inner = Bytes(rebasing: self[scanner.offset...]).pathOfNestedRows(depth: depth - 1) {
                return key + "." + inner
            }
            hasMore = (try? scanner.scanValue()) == nil ? false : try? scanner.nextMember()
        }
        return nil
    }

    /// The end of a message about this object, for the case that it is a wrapper around the real rows.
    var nestedRowsAdvice: Wording {
        pathOfNestedRows().map { "; if the events are the items of '\($0)', use \(.rows($0))" } ?? ""
    }
}

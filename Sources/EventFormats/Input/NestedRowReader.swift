import EventStore

/// Reads the rows in the arrays at a path of each top-level object, without holding that object whole.
final class NestedRowReader: RowReader {
    /// An object or an array that is open.
    private final class Level {
        let isArray: Bool
        /// The part of the path that is still to be found in it. An array with none holds the rows.
        let rest: [UInt8]
        var hasHadItem = false
        /// The members beside the path, as JSON, if rows inherit them.
        var inherited: [(key: String, member: [UInt8])] = []
        /// Inherited keys may follow the array, so its rows wait here for the end of their object.
        var waiting = Spool()
        var bytes = 0

        init(isArray: Bool, rest: [UInt8]) {
            self.isArray = isArray
            self.rest = rest
        }
    }

    private(set) var line = 1

    private var json: JSONRowReader
    private let path: String
    private let inherits: Bool
    private let ordinary: UInt8
    /// The keys that give a row its id, in lower case.
    private let idKeys: Set<String>
    /// From the top down. The first stands for the file, and holds the rows that have all that they inherit.
    private var open = [Level(isArray: false, rest: [])]
    private var hasRows = false
    private var objects = 0
    private var objectsWithoutRows = 0
    /// The first keys that were met beside the path, for messages.
    private var keysSeen: [String] = []
    private var merged = ByteBuffer()

    init(_ json: JSONRowReader, path: String, rules: RowRules) {
        self.json = json
        self.path = path
        inherits = rules.options.rowsInherit
        ordinary = rules.keys.ordinary
        let paths = (rules.options.map[.id] ?? ["id"]).filter { !$0.contains("+") }
        idKeys = Set(paths.flatMap { [$0, $0.splitOnce(at: ".")?.before ?? $0] }.map { $0.lowercased() })
    }

    func next(into row: inout Row) throws -> Bool {
        while true {
            if inherits, let (text, line) = try open[0].waiting.next() {
                self.line = line
                try row.scan(text, ordinary: ordinary)
                return true
            }
            if open.count == 1 {
                open[0].bytes = 0
                guard try json.findObject() else { return false }
                objects += 1
                hasRows = false
                try enter(isArray: false, lookingFor: Array(path.utf8))
            }
            while try findRow() {
                try json.scanRow(into: &row)
                line = json.line
                guard inherits else { return true }
                try hold(row.bytes, line: line)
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
        while open.count > 1, let level = open.last {
            if try !json.findItem(before: level.isArray ? "]" : "}", isFirst: !exchange(&level.hasHadItem, with: true))
            {
                try leave()
            } else if !level.isArray {
                try takeMember(of: level)
            } else if level.rest.isEmpty {
                return true
            } else if try !enterValue(lookingFor: level.rest) {
                _ = try json.scanValue()
            }
        }
        return false
    }

    private func takeMember(of level: Level) throws {
        let name = try json.scan { scanner throws(JSONError) in try scanner.scanKey() }.string ?? ""
        if level.rest.elementsEqual(name.utf8) {
            hasRows = true
            guard try json.nextVisibleByte() != UInt8(ascii: "[") else {
                return try enter(isArray: true, lookingFor: [])
            }
            let value = try json.scanValue()
            guard value.kind != .null else { return }
            throw problem("\(.rows(path)) is \(value.bytes.excerpt), not an array")
        }
        if level.rest.starts(with: (name + ".").utf8),
            try enterValue(lookingFor: Array(level.rest.dropFirst(name.utf8.count + 1)))
        {
            return
        }
        let value = try json.scanValue()
        let fullName = String(decoding: path.utf8.dropLast(level.rest.count), as: UTF8.self) + name
        if keysSeen.count < 100, !keysSeen.contains(fullName) { keysSeen.append(fullName) }
        guard inherits else { return }
        let member = JSON(stringLiteral: name).bytes + [UInt8(ascii: ":")] + JSON(value).bytes
        level.inherited.append((name, member))
        try count(member.count + 4096, in: level)
    }

    /// Returns false if the next value is neither an object nor an array.
    private func enterValue(lookingFor rest: [UInt8]) throws -> Bool {
        guard let first = try json.nextVisibleByte(), "[{".utf8.contains(first) else { return false }
        try enter(isArray: first == UInt8(ascii: "["), lookingFor: rest)
        return true
    }

    private func enter(isArray: Bool, lookingFor rest: [UInt8]) throws {
        guard open.count < JSONScanner.nestingLimit else {
            throw problem("the arrays on the way to the rows are nested too deeply")
        }
        json.skipByte()
        open.append(Level(isArray: isArray, rest: rest))
    }

    /// Passes the waiting rows up, with this object's keys. A row's own key wins, and a later inherited one over an earlier.
    private func leave() throws {
        let level = open.removeLast()
        var sharingID = 0
        while let (text, line) = try level.waiting.next() {
            let own = try JSONScanner.validate(text, depthLimit: JSONScanner.nestingLimit + 1)
            var taken = Set(own.members.compactMap(\.key.string))
            var hasMembers = !taken.isEmpty
            let hasID = taken.contains { idKeys.contains($0.lowercased()) }
            merged.truncate()
            merged.append(Bytes(rebasing: text.dropLast()))
            for (key, member) in level.inherited.reversed().filter({ taken.insert($0.key).inserted }).reversed() {
                if exchange(&hasMembers, with: true) { merged.append(literal: ",") }
                member.withUnsafeBytes { merged.append($0) }
                if !hasID, idKeys.contains(key.lowercased()), exchange(&sharingID, with: 1) == 1 {
                    throw problem(
                        "several rows would inherit '\(key)' as their id, and pass for one event; \(.map(.id, path: "")) makes it an ordinary key"
                    )
                }
            }
            merged.append(literal: "}")
            try hold(merged.bytes, line: line)
        }
    }

    private func hold(_ row: Bytes, line: Int) throws {
        guard let object = open.last(where: { !$0.isArray }) else { return }
        try object.waiting.add(row, key: line)
        try count(row.count + 64, in: object)
    }

    /// Each row and each key counts for more than its bytes, since it also costs time.
    private func count(_ bytes: Int, in level: Level) throws {
        level.bytes += bytes
        guard level.bytes > Limits.commitBytes else { return }
        throw problem("with \(.rowsInherit), one object is over the limit of 1 GiB of rows and keys")
    }

    private func problem(_ cause: Wording) -> InputProblem {
        InputProblem(cause, at: InputPlace(file: json.name, line: json.line))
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

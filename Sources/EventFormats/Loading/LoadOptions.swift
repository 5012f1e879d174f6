import EventStore

/// How the rows of a file become events, and how they are committed.
///
/// ```swift
/// var options = LoadOptions()
/// options.type = "order"
/// options.map[.time] = ["created_at"]
/// ```
public struct LoadOptions: Sendable {
    /// One of the seven keys of an event in a file.
    public struct Key: Hashable, Sendable {
        package let key: EnvelopeKey

        package init(_ key: EnvelopeKey) { self.key = key }

        /// What kind of thing happened.
        public static let type = Key(.type)
        /// The history that the event joins.
        public static let stream = Key(.stream)
        /// The name that makes a retry safe.
        public static let id = Key(.id)
        /// When it happened.
        public static let time = Key(.time)
        /// A list of strings.
        public static let tags = Key(.tags)
        /// A JSON object.
        public static let metadata = Key(.metadata)
        /// Any JSON value.
        public static let data = Key(.data)
    }

    /// What splits the rows of a table into cells.
    public struct Delimiter: Hashable, Sendable {
        /// Nil is for the table's first lines to settle.
        let character: Character?

        /// Whichever of comma, semicolon, tab, `|` and aligning blanks fits the first lines. If two do, that is an error.
        public static let detected = Delimiter(character: nil)
        /// Nothing: the table has one column.
        public static let none = Delimiter(character: "\n")

        /// An ASCII character other than a double quote. A space stands for any run of blanks.
        public static func character(_ character: Character) -> Delimiter { Delimiter(character: character) }
    }

    /// The event types that some servers answer, and the stream in which they do.
    package struct Requests: Sendable {
        package let stream: String
        package let includes: @Sendable (_ type: Bytes) -> Bool
        let check: @Sendable (_ type: Bytes, _ data: Bytes) throws -> Void

        /// - Parameter check: Throws if an event of such a type cannot be an input.
        package init(
            stream: String, includes: @escaping @Sendable (Bytes) -> Bool,
            check: @escaping @Sendable (Bytes, Bytes) throws -> Void
        ) {
            self.stream = stream
            self.includes = includes
            self.check = check
        }
    }

    /// The form of the input. By default it is told from the content.
    public var format: EventFormat?
    /// The input's encoding, by any name that iconv knows. By default UTF-8. A BOM overrules it.
    public var encoding: String?
    /// What splits the rows of a table.
    public var delimiter = Delimiter.detected
    /// Whether a table's cells may be quoted, as in CSV. By default they may, unless that leaves a doubt.
    public var quotesCells: Bool?
    /// The line of a table's header, from 1. By default it is looked for, and one that looks like a row is an error.
    public var headerLine: Int?
    /// The names of the columns, for a table that has no header.
    public var columns: [String]?
    /// Whether a last row that looks like a total is left out, and any subtotals. By default they are an error.
    public var skipsTotal: Bool?
    /// Columns whose text is read as JSON. An empty cell is null.
    public var jsonColumns: [String] = []
    /// The dotted path of the array that holds the rows, in each top-level JSON object. It goes through each element of other arrays.
    public var rows: String?
    /// Whether each of those rows also gets the keys beside its array, unless it has them itself.
    public var rowsInherit = false
    /// The type of rows that have none.
    public var type: String?
    /// The stream of rows that have none. By default `default`.
    public var stream: String?
    /// The time of rows that have none. By default that of the commit, unless a table or ``map`` has a place for their time.
    public var time: Timestamp?
    /// The tags of rows that have none.
    public var tags: [String] = []
    /// For each type, the version of the shape that its rows have. By default that is 1, so every upcast applies to them.
    ///
    /// Events that were exported as ``EventFormat/jsonLines`` keep their own.
    public var schemaVersions: [String: Int] = [:]
    /// Gives each row without an id this text plus its number, so that the same load can be run again.
    public var idPrefix: String?
    /// Where rows keep their type, stream, id or time, as dotted paths. The first path with a value wins.
    ///
    /// `date+clock` joins two values with a blank. An empty list, which any key may have, makes that key's own name an
    /// ordinary one.
    public var map: [Key: [String]] = [:]
    /// A strptime pattern for times, with `%f` for a fraction of a second. Or `%s`, `unix-local`, `apple` or `excel` for a count.
    public var timeFormat: String?
    /// For times that name no zone: `Europe/Berlin`, `+05:30` or `local`. By default `UTC`.
    public var timeZone = "UTC"
    /// Commits every so many rows, and soon after a pipe has brought any, in bounded memory. By default a load is one commit.
    public var batchSize: Int?
    /// Whether a row is skipped if its stream has its id with other content. By default that is a conflict.
    public var skipsConflicts = false
    /// Whether a warning is thrown as an error, before the commit that it concerns.
    public var isStrict = false

    /// For every event, except copies of recorded ones.
    package var addedTags: [String] = []
    package var requests: Requests?
    /// The types that the app now writes at a version above the first.
    var raisedVersions: [String: Int] = [:]
    /// Whether nothing will be committed, so that even a load of one commit can be handed over in parts.
    package var isPreview = false

    /// The defaults.
    public init() {}

    func check() throws {
        let names: [(LoadSetting, [String?])] = [
            (.type(nil), [type]), (.stream, [stream]), (.tags, tags), (.idPrefix, [idPrefix]), (.rows(nil), [rows]),
        ]
        if let (setting, _) = names.first(where: { $0.1.contains("") }) { throw InputProblem("\(setting) is empty") }
        guard batchSize ?? 1 > 0 else { throw InputProblem("\(LoadSetting.batchSize) must be 1 or more") }
        guard headerLine ?? 1 > 0, columns?.isEmpty != true, columns == nil || headerLine == nil else {
            throw InputProblem("a table takes either a line from 1 up, as in \(.headerLine(1)), or \(.columns)")
        }
        guard rows != nil || !rowsInherit else { throw InputProblem("\(LoadSetting.rowsInherit) needs \(.rows(nil))") }
        if let character = delimiter.character, character.utf8.count > 1 || "\"\r".contains(character) {
            throw InputProblem("\(.delimiter(nil)) must be one ASCII character, and no double quote")
        }
        if let (type, version) = schemaVersions.first(where: { !(1...Int(UInt32.max)).contains($0.value) }) {
            throw InputProblem("the schema version of '\(type)' must be from 1 to \(UInt32.max), not \(version)")
        }
        if let encoding { _ = try Transcoder(from: encoding) }
    }
}

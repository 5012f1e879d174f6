/// Which events to read, follow, project or guard against. Each chained call narrows it.
///
/// ```swift
/// Query.stream("account-7").backward().limit(10)
/// Query.types("enrolled", "dropped").tags("course:42").after(position)
/// Query.any(of: [.init(types: ["opened"], tags: ["course:42"]), .init(tags: ["student:7"])])
/// ```
///
/// Names compare by their UTF-8 bytes.
public struct Query: Hashable, Sendable {
    /// One alternative of a query: any of its types, with all of its tags. An empty list there rules nothing out.
    public struct Clause: Hashable, Sendable {
        let types: [[UInt8]]
        let tags: [[UInt8]]

        /// Makes a clause.
        public init(types: [String] = [], tags: [String] = []) {
            self.types = types.sortedSetOfNames.map { Array($0.utf8) }
            self.tags = tags.sortedSetOfNames.map { Array($0.utf8) }
        }
    }

    private(set) var streams: [[UInt8]] = []
    private(set) var prefixes: [[UInt8]] = []
    /// An event must match some clause of each.
    private(set) var alternatives: [[Clause]] = []
    private(set) var excludedTypes: [[UInt8]] = []
    private(set) var firstVersion = 1
    private(set) var lastVersion = Int.max
    package private(set) var since = Int64.min
    package private(set) var until = Int64.max
    package private(set) var onlyInputs = false
    package private(set) var lowerPosition = 0
    package private(set) var upperPosition = Int.max
    package private(set) var isBackward = false
    package private(set) var maximumCount = Int.max

    /// Every event, oldest first.
    public static let all = Query()

    /// The events of one stream.
    public static func stream(_ name: String) -> Query { all.stream(name) }
    /// The events of every stream whose name starts with `prefix`.
    public static func streams(prefix: String) -> Query { all.streams(prefix: prefix) }
    /// The events of any of these types.
    public static func types(_ types: String...) -> Query { all.types(types) }
    /// The events of any of these types. An empty list matches nothing.
    public static func types(_ types: [String]) -> Query { all.types(types) }
    /// The events that have all of these tags.
    public static func tags(_ tags: String...) -> Query { all.tags(tags) }
    /// The events that have all of these tags.
    public static func tags(_ tags: [String]) -> Query { all.tags(tags) }
    /// The events that match any of these clauses. An empty list matches nothing.
    public static func any(of clauses: [Clause]) -> Query { all.any(of: clauses) }

    /// Only this stream.
    public func stream(_ name: String) -> Query { with { $0.streams.include(name) } }
    /// Only streams whose name starts with `prefix`. The index helps if it holds a `-`, `:`, `/`, `.` or `_`.
    public func streams(prefix: String) -> Query { with { $0.prefixes.include(prefix) } }
    /// Only these types.
    public func types(_ types: String...) -> Query { self.types(types) }
    /// Only these types. An empty list matches nothing.
    public func types(_ types: [String]) -> Query { any(of: types.isEmpty ? [] : [Clause(types: types)]) }
    /// Only these types, if there are any.
    package func types(ifAny types: [String]) -> Query { types.isEmpty ? self : self.types(types) }
    /// Only events that have all of these tags.
    public func tags(_ tags: String...) -> Query { self.tags(tags) }
    /// Only events that have all of these tags.
    public func tags(_ tags: [String]) -> Query { any(of: [Clause(tags: tags)]) }

    /// Only events that match any of these clauses. An empty list matches nothing.
    public func any(of clauses: [Clause]) -> Query {
        guard !clauses.isEmpty else { return through(0) }
        return clauses.contains(Clause()) ? self : with { $0.alternatives.append(clauses) }
    }

    /// All types but these.
    public func excluding(types: String...) -> Query { excluding(types: types) }
    /// All types but these.
    public func excluding(types: [String]) -> Query { with { for type in types { $0.excludedTypes.include(type) } } }

    /// Only events of this version or a later one, each in its own stream.
    public func from(version: Int) -> Query { with { $0.firstVersion = max(firstVersion, version) } }
    /// Only events of this version or an earlier one, each in its own stream.
    public func through(version: Int) -> Query { with { $0.lastVersion = min(lastVersion, version) } }
    /// Only positions above this one.
    public func after(_ position: Int) -> Query { with { $0.lowerPosition = max(lowerPosition, position) } }
    /// Only positions up to and including this one.
    public func through(_ position: Int) -> Query { with { $0.upperPosition = min(upperPosition, position) } }
    /// Only events that happened at this time or later.
    public func since(_ time: Timestamp) -> Query { with { $0.since = max(since, time.microseconds) } }
    /// Only events that happened before this time.
    public func until(_ time: Timestamp) -> Query { with { $0.until = min(until, time.microseconds) } }
    /// Only events that no server sent.
    public func inputs() -> Query { with { $0.onlyInputs = true } }
    /// Newest first.
    public func backward() -> Query { with { $0.isBackward = true } }
    /// At most this many events.
    public func limit(_ count: Int) -> Query { with { $0.maximumCount = min(maximumCount, max(count, 0)) } }

    /// Leaves what is still to come after this many events, of which the last had this position.
    mutating func pass(_ count: Int, through position: Int) {
        if maximumCount < .max { maximumCount -= count }
        if isBackward { upperPosition = position - 1 } else { lowerPosition = position }
    }

    /// `after` and `through` in one copy.
    func between(_ lower: Int, _ upper: Int) -> Query {
        with {
            $0.lowerPosition = max(lowerPosition, lower)
            $0.upperPosition = min(upperPosition, upper)
        }
    }

    /// False only if no event of this type can match.
    package func admits(type: Bytes) -> Bool {
        !excludedTypes.contains(where: type.equals)
            && alternatives.allSatisfy { $0.contains { $0.types.isEmpty || $0.types.contains(where: type.equals) } }
    }

    /// Some clauses that each name a tag, and of which an event must match one. Nil if the query has none such.
    var clausesWithTags: [Clause]? { alternatives.first { $0.allSatisfy { !$0.tags.isEmpty } } }

    package var namesStreamsOrTags: Bool {
        !streams.isEmpty || !prefixes.isEmpty || alternatives.joined().contains { !$0.tags.isEmpty }
    }

    package var limitsVersions: Bool { firstVersion > 1 || lastVersion < .max }

    /// Whether it keeps or leaves out any type by name.
    package var namesTypes: Bool {
        !excludedTypes.isEmpty || alternatives.contains { $0.contains { !$0.types.isEmpty } }
    }

    var namedTypes: [String] { (alternatives.joined().flatMap(\.types) + excludedTypes).map(\.text).sortedSetOfNames }

    func keepsByName(_ type: String) -> Bool { alternatives.joined().contains { $0.types.contains(Array(type.utf8)) } }

    func replacingTypes(kept: ([String]) -> [String], excluded: ([String]) -> [String]) -> Query {
        with { query in
            query.alternatives = alternatives.map { clauses in
                clauses.map {
                    $0.types.isEmpty ? $0 : Clause(types: kept($0.types.map(\.text)), tags: $0.tags.map(\.text))
                }
            }
            query.excludedTypes = excluded(excludedTypes.map(\.text)).sortedSetOfNames.map { Array($0.utf8) }
        }
    }

    /// The same for two queries with the same filters, in any order. It is stored in cursors, so it must never change.
    /// Positions, the direction and the limit are no part of it.
    package var fingerprint: String {
        func list(_ names: [[UInt8]]) -> String {
            names.map { "\($0.count):\(String(decoding: $0, as: UTF8.self))" }.sortedSetOfNames.joined(separator: ",")
        }
        var parts = alternatives.map { clauses in
            clauses.map { "types(\(list($0.types)))tags(\(list($0.tags)))" }.sortedSetOfNames.joined(separator: "|")
        }
        if !streams.isEmpty { parts.append("stream(\(list(streams)))") }
        if !prefixes.isEmpty { parts.append("prefix(\(list(prefixes)))") }
        if since != .min { parts.append("since(\(since))") }
        if until != .max { parts.append("until(\(until))") }
        if !excludedTypes.isEmpty { parts.append("excluding(\(list(excludedTypes)))") }
        if limitsVersions { parts.append("versions(\(firstVersion),\(lastVersion))") }
        if onlyInputs { parts.append("inputs") }
        return parts.sortedSetOfNames.joined(separator: " ")
    }

    /// The types that it keeps, if they stand in one list, and a description of all else that it asks for.
    var typesAndRest: (types: [String], rest: String) {
        let lists = alternatives.joined().map(\.types).filter { !$0.isEmpty }
        let rest = lists.count == 1 ? replacingTypes(kept: { _ in ["*"] }, excluded: \.self) : self
        return (lists.count == 1 ? lists[0].map(\.text) : [], "\(rest.fingerprint) \(lowerPosition) \(upperPosition)")
    }

    /// The same events, oldest first and without a limit.
    package var unordered: Query {
        with {
            $0.isBackward = false
            $0.maximumCount = .max
        }
    }

    package var unlimited: Query { with { $0.maximumCount = .max } }

    /// The events that match both.
    package func intersection(_ other: Query) -> Query {
        with {
            $0.streams += other.streams
            $0.prefixes += other.prefixes
            $0.alternatives += other.alternatives
            $0.excludedTypes += other.excludedTypes
            $0.since = max(since, other.since)
            $0.until = min(until, other.until)
            $0.onlyInputs = onlyInputs || other.onlyInputs
        }.after(other.lowerPosition).through(other.upperPosition).from(version: other.firstVersion).through(
            version: other.lastVersion)
    }

    private func with(_ change: (inout Query) -> Void) -> Query {
        var copy = self
        change(&copy)
        return copy
    }
}

extension [UInt8] {
    fileprivate var text: String { String(decoding: self, as: UTF8.self) }
}

extension [[UInt8]] {
    fileprivate mutating func include(_ name: String) {
        let bytes = [UInt8](name.utf8)
        if !contains(bytes) { append(bytes) }
    }
}

extension [String] {
    /// Sorted by UTF-8 bytes, with each name once.
    var sortedSetOfNames: [String] {
        guard count > 1 else { return self }
        return sorted { $0.utf8.lexicographicallyPrecedes($1.utf8) }.reduce(into: []) { set, name in
            if set.last?.utf8.elementsEqual(name.utf8) != true { set.append(name) }
        }
    }
}

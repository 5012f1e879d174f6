import EventBus
import EventStore

/// Rewrites one session's documents and names with stand-ins, and notes what it leaves.
///
/// Everything is shown to it twice: first to a `meet` method, and when all has been met, to a `replace` method.
final class Censor {
    private struct Listing: Hashable {
        let field: String
        let reason: Redaction.Kept.Reason
    }

    /// Most events list the same keys again.
    private struct Sighting: Hashable {
        let path: [String]
        let reason: Redaction.Kept.Reason
        let value: String?
    }

    let standIns: StandIns
    private var survey: TypeSurvey
    private var names: FieldNames
    private var listed: [Listing: Set<String>] = [:]
    private var seen: Set<Sighting> = []

    /// The numbers and times of named fields, counted in the order in which they came.
    private var serials: [String: Int] = [:]

    /// The servers' filters, as text in which each name stands after its length.
    private let filters: [UInt8]

    private let entityPrefixes: [String]
    private var heardPrefixes: [String: String?] = [:]

    /// The streams of entities. A state may hold their names, which must then change as the streams do.
    private var entityStreams: Set<String> = []

    /// The numbers at each path, and the keys that may be numbers.
    private var numbersAt: [[String]: Set<String>] = [:]
    /// Those of the fields that the caller named as ones to replace.
    private var replacedNumbers: Set<String> = []

    init(_ standIns: StandIns, names: FieldNames, servers: ServerSet) {
        self.standIns = standIns
        self.names = names
        survey = TypeSurvey(standIns)
        filters = servers.servers.flatMap(\.filter.fingerprint.utf8)
        entityPrefixes = servers.streams.prefixes
        for word in names.words { standIns.keep(word, as: .named) }
    }

    var kept: [Redaction.Kept] {
        listed.map { Redaction.Kept(field: $0.key.field, reason: $0.key.reason, values: $0.value.sorted()) }
            .sorted { ($0.field, $0.reason.description) < ($1.field, $1.reason.description) }
    }

    /// The numbers that would go, by field. Those that the caller named are not among them, since they must.
    var disguisedNumbers: [Set<String>] {
        var fields: [String: Set<String>] = [:]
        for (path, texts) in numbersAt {
            let disguised = texts.filter { standIns.numbers.hasMet($0) && !standIns.numbers.stays($0) }
            if !disguised.isEmpty { fields[standIns.fieldName(of: path), default: []].formUnion(disguised) }
        }
        return fields.sorted { $0.key < $1.key }.map(\.value)
    }

    var unmatchedNames: [String] { names.unmatched(isWord: standIns.hasMet) }

    // MARK: Documents

    /// - Parameter recoding: Passes the document through its Swift type. Nil for one that has none.
    func meet(_ document: JSON, at root: String, recoding: TypeSurvey.Recoding?) throws {
        for site in document.sites(at: [root]) {
            if site.isText { meet(site) }
            if site.kind == .number || site.kind == .key && Int(site.text) != nil { meet(number: site) }
        }
        if let recoding { try survey.examine(document, at: [root], recoding: recoding) }
    }

    func replace(in document: JSON, at root: String) -> JSON {
        let safe = document.bytes.withUnsafeBytes {
            Blanking.removingPersonalValues(from: $0) { _, value in JSON(value).sites(at: []).contains(where: wouldShow)
            }
        }
        return (safe.map(JSON.init(validated:)) ?? document).rewriting(at: [root]) { site in
            site.isText && entityStreams.contains(site.text) ? replace(stream: site.text) : replacement(for: site)
        }
    }

    private func meet(_ site: JSONSite) {
        standIns.meet(site.text)
        if names.keeps(site.path), !site.isPersonal { standIns.keep(site.text, as: .named) }
    }

    private func meet(number site: JSONSite) {
        if site.kind == .number { standIns.numbers.meet(site.text) }
        if names.replaces(site.path) {
            replacedNumbers.insert(site.text)
        } else if names.keeps(site.path), !site.isPersonal {
            standIns.numbers.keep(site.text, as: .named)
        } else if !site.isPersonal {
            numbersAt[site.path, default: []].insert(site.text)
        }
    }

    /// Whether a part of a personal value would stay as it is, or nearly. The whole value is then blanked.
    private func wouldShow(_ site: JSONSite) -> Bool {
        guard site.kind != .bool else { return true }
        let reason = isNumber(site) ? standIns.numbers.reasonToList(site.text) : standIns.reasonToList(site.text)
        return reason.map { $0 != .time && ($0 != .key || site.kind != .key) } ?? false
    }

    private func isNumber(_ site: JSONSite) -> Bool {
        site.kind == .number || standIns.reasonToList(site.text) == .number
    }

    private func replacement(for site: JSONSite) -> String? {
        guard site.kind != .bool else { return nil }
        let isNamed = names.replaces(site.path)
        if isNumber(site) { return isNamed ? String(serial(of: site.text)) : standIn(forNumberAt: site) }
        if isNamed || site.isPersonal, site.text.isTime {
            let day = (Timestamp(microseconds: 946_684_800_000_000) + .seconds(serial(of: site.text) * 86_400))
                .description
            return site.text.utf8.count == 10 ? String(day.prefix(10)) : day
        }
        let reason = standIns.reasonToList(site.text)
        // A property's name may have been kept for another reason first, and is still no more than a key here.
        if let reason { list(site, as: site.kind == .key && reason == .named ? .key : reason) }
        return standIns.standIn(for: site.text)
    }

    private func standIn(forNumberAt site: JSONSite) -> String {
        if let reason = standIns.numbers.reasonToList(site.text) { list(site, as: reason) }
        return standIns.numbers.standIn(for: site.text)
    }

    private func serial(of text: String) -> Int {
        let serial = serials[text] ?? serials.count + 1
        serials[text] = serial
        return serial
    }

    private func list(_ site: JSONSite, as reason: Redaction.Kept.Reason) {
        let hasValue = reason != .shape && reason != .time && reason != .number
        guard
            seen.insert(
                Sighting(path: site.path, reason: reason, value: hasValue || reason == .shape ? site.text : nil)
            ).inserted
        else { return }
        let field = standIns.fieldName(of: site.path)
        listed[Listing(field: field, reason: reason), default: []].formUnion(hasValue ? [site.text] : [])
        for part in reason == .shape ? standIns.remains(of: site.text) : [] {
            listed[Listing(field: field, reason: .type), default: []].insert(part)
        }
    }

    // MARK: Names

    /// For an id, a session's name, or the type or sender of another program's event.
    func meet(name: String, at field: String) { meet(JSONSite(kind: .string, path: [field], text: name)) }

    func replace(name: String, at field: String) -> String {
        replacement(for: JSONSite(kind: .string, path: [field], text: name)) ?? name
    }

    func meet(stream: String) {
        meet(name: stream, at: "stream")
        if isInAFilter(stream) { standIns.keep(stream, as: .filter) }
        if entityPrefixes.contains(where: stream.hasPrefix) { entityStreams.insert(stream) }
    }

    /// A server that hears the streams with some prefix must still hear this one.
    func replace(stream: String) -> String {
        guard let prefix = heardPrefix(of: stream), !standIns.stays(stream), !standIns.isLinked(stream) else {
            return replace(name: stream, at: "stream")
        }
        list(JSONSite(kind: .string, path: ["stream"], text: prefix), as: .filter)
        // The rest tends to be an entity's id, and goes the way that the id goes in the data.
        let rest = String(stream.dropFirst(prefix.count))
        guard standIns.numbers.hasMet(rest), !standIns.hasMet(rest) else {
            return prefix + replace(name: rest, at: "stream")
        }
        guard !replacedNumbers.contains(rest) else { return prefix + String(serial(of: rest)) }
        return prefix + standIn(forNumberAt: JSONSite(kind: .number, path: ["stream"], text: rest))
    }

    private func heardPrefix(of stream: String) -> String? {
        if let known = heardPrefixes[stream] { return known }
        let prefix = stream.indices.map { String(stream[...$0]) }.last {
            entityPrefixes.contains($0) || isInAFilter($0)
        }
        heardPrefixes[stream] = .some(prefix)
        return prefix
    }

    func meet(tag: String) {
        if tag.hasPrefix(ServerSet.sessionTagPrefix) { return meet(name: Self.session(in: tag), at: "session") }
        if let bus = WorkEvents.bus(inTag: tag) { return meet(stream: bus) }
        if let work = tag.withBytes(WorkID.init(tag:)) { return meet(name: work.key, at: "tags") }
        if isInAFilter(tag) { standIns.keep(tag, as: .filter) }
        for part in Self.parts(of: tag) { meet(name: part, at: "tags") }
    }

    /// The parts of `owner:ada` are replaced one by one, so that the tag still matches an `ada` in the data.
    func replace(tag: String) -> String {
        if tag.hasPrefix(ServerSet.sessionTagPrefix) {
            return ServerSet.sessionTagPrefix + replace(name: Self.session(in: tag), at: "session")
        }
        if let bus = WorkEvents.bus(inTag: tag) { return WorkEvents.tag(ofBus: replace(stream: bus)) }
        if let work = tag.withBytes(WorkID.init(tag:)) {
            let key = replace(name: work.key, at: "tags")
            return (work.isTimer ? WorkID(timer: key) : WorkID(effect: key)).tag
        }
        let parts = standIns.hasMet(tag) || standIns.stays(tag) ? [tag] : Self.parts(of: tag)
        return parts.map { replace(name: $0, at: "tags") }.joined(separator: ":")
    }

    private func isInAFilter(_ name: String) -> Bool {
        filters.withUnsafeBytes { filters in
            name.withBytes(filters.holds)
                && ["(", ","].contains { "\($0)\(name.utf8.count):\(name)".withBytes(filters.holds) }
        }
    }

    private static func session(in tag: String) -> String { String(tag.dropFirst(ServerSet.sessionTagPrefix.count)) }

    private static func parts(of tag: String) -> [String] {
        tag.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
    }
}

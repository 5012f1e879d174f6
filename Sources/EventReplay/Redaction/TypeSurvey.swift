import EventStore

/// Finds out which of a document's texts its Swift type lets go, by trying stand-ins on it.
///
/// Nothing else can know: a string may be a title or an enum's raw value, and a key may name a property or a person.
/// A text may go if the document still decodes without it, and the stand-in comes out again when it is encoded.
struct TypeSurvey {
    /// Decodes a document as the type, and encodes it again.
    typealias Recoding = (JSON) throws -> JSON

    /// A field that refuses more values than this is no enum. It holds users' text, and checks it too well.
    private static let mostValuesOfAnEnum = 300

    private let standIns: StandIns
    private var refusals: [String: Int] = [:]

    init(_ standIns: StandIns) { self.standIns = standIns }

    /// - Parameter document: As the type itself encodes it.
    mutating func examine(_ document: JSON, at path: [String], recoding: @escaping Recoding) throws {
        // Each try costs a pass over the document, so a large one teaches most of its lessons on a sample.
        if document.bytes.count > 8 << 10, let sample = try? recoding(document.sample) {
            try examine(Subject(sample, at: path, recoding: recoding))
        }
        try examine(Subject(document, at: path, recoding: recoding))
    }

    private mutating func examine(_ subject: Subject) throws {
        try examineTexts(subject)
        let numbers = subject.numbers.filter { !standIns.numbers.stays($0) }
        settle(numbers: numbers.sorted()[...], in: subject)
    }

    /// A number may be an enum's raw value, or lie near a limit of its type.
    private func settle(numbers: ArraySlice<String>, in subject: Subject) {
        func accepts(isLow: Bool) -> Bool {
            subject.accepts(
                numbers: Dictionary(
                    uniqueKeysWithValues: numbers.map { ($0, standIns.numbers.largest(for: $0, isLow: isLow)) }))
        }
        guard let first = numbers.first, !accepts(isLow: false) else { return }
        guard numbers.count > 1 else {
            return accepts(isLow: true) ? standIns.numbers.requireLow(first) : standIns.numbers.keep(first, as: .type)
        }
        let middle = numbers.startIndex + numbers.count / 2
        settle(numbers: numbers[..<middle], in: subject)
        settle(numbers: numbers[middle...], in: subject)
    }

    private mutating func examineTexts(_ subject: Subject) throws {
        guard !subject.accepts(drafts(for: subject.sites.map(\.text))) else { return }
        // A field's values tend to be alike, so they are tried together. Keys come first, since they name the fields.
        let levels = Dictionary(grouping: subject.sites) { 2 * $0.path.count + ($0.kind == .key ? 1 : 0) }
        for (_, sites) in levels.sorted(by: { $0.key < $1.key }) {
            let fields = Dictionary(grouping: sites) { standIns.fieldName(of: $0.path) }
            for (field, sites) in fields.sorted(by: { $0.key < $1.key }) {
                let texts = Set(sites.map(\.text)).filter { !standIns.stays($0) }.sorted()
                try settle(texts[...], of: field, areKeys: sites[0].kind == .key, in: subject)
            }
        }
    }

    private mutating func settle(_ texts: ArraySlice<String>, of field: String, areKeys: Bool, in subject: Subject)
        throws
    {
        guard !subject.accepts(drafts(for: texts)) else { return }
        if areKeys, texts.allSatisfy({ Int($0) != nil }) {
            // These are the keys of a dictionary by numbers, and they must go the way that the numbers go.
            for text in texts {
                standIns.keep(text, as: .number)
                standIns.numbers.meet(text)
            }
            return
        }
        for disguise in Disguise.allCases.dropFirst() where texts.allSatisfy(disguise.suits) {
            // One of the texts needs what remains of it. That is no reason to leave anything else of another.
            guard Set(texts.map(disguise.remains)).count == 1 else { break }
            guard subject.accepts(drafts(for: texts, in: disguise)) else { continue }
            for text in texts { standIns.require(disguise, for: text) }
            return
        }
        guard texts.count > 1 else { return try keep(texts[texts.startIndex], of: field, isKey: areKeys, in: subject) }
        let middle = texts.startIndex + texts.count / 2
        try settle(texts[..<middle], of: field, areKeys: areKeys, in: subject)
        try settle(texts[middle...], of: field, areKeys: areKeys, in: subject)
    }

    private mutating func keep(_ text: String, of field: String, isKey: Bool, in subject: Subject) throws {
        standIns.keep(text, as: isKey ? .key : .type)
        // The keys of all event types meet under `data`, and are no sign of anything.
        guard !isKey || field != "data" else { return }
        // A personal value that cannot be replaced is blanked.
        guard !subject.sites.contains(where: { $0.isPersonal && $0.text == text }) else { return }
        refusals[field, default: 0] += 1
        guard refusals[field, default: 0] > Self.mostValuesOfAnEnum else { return }
        throw EventStoreError(
            .invalidInput,
            """
            The type of \(field) refuses a stand-in for more than \(Self.mostValuesOfAnEnum) different values, so they \
            would all stay. If they are safe to share, name the field as one to keep.
            """)
    }

    private func drafts(for texts: some Sequence<String>, in disguise: Disguise? = nil) -> [String: String] {
        var drafts: [String: String] = [:]
        for text in texts where drafts[text] == nil && !standIns.stays(text) {
            drafts[text] = standIns.draft(for: text, in: disguise)
        }
        return drafts
    }
}

/// A document to try stand-ins on.
private struct Subject {
    let sites: [JSONSite]
    let numbers: Set<String>
    private let keys: Set<String>
    private let document: JSON
    private let recoding: TypeSurvey.Recoding

    init(_ document: JSON, at path: [String], recoding: @escaping TypeSurvey.Recoding) {
        let all = document.sites(at: path)
        sites = all.filter(\.isText)
        numbers = Set(all.filter { $0.kind == .number }.map(\.text))
        keys = Set(sites.filter { $0.kind == .key }.map(\.text))
        self.document = document
        self.recoding = recoding
    }

    func accepts(numbers drafts: [String: String]) -> Bool {
        guard let result = try? recoding(document.rewriting(at: []) { $0.kind == .number ? drafts[$0.text] : nil })
        else { return false }
        // A type may round the number, or write it in another way.
        let found = Set(result.sites(at: []).filter { $0.kind == .number }.map { Float($0.text) })
        return drafts.allSatisfy { number, draft in found.contains(Float(draft)) || found.contains(Float(number)) }
    }

    func accepts(_ drafts: [String: String]) -> Bool {
        guard !drafts.isEmpty else { return true }
        guard let result = try? recoding(document.rewriting(at: []) { $0.isText ? drafts[$0.text] : nil }) else {
            return false
        }
        let texts = Set(result.sites(at: []).filter(\.isText).map(\.text))
        // A value that comes back although it was replaced is one that the type computes, so it will follow the rest.
        return drafts.allSatisfy { text, draft in texts.contains(draft) || texts.contains(text) && !keys.contains(text)
        }
    }
}

extension StandIns {
    /// A path as people may see it, with `*` for each key that is a user's text.
    func fieldName(of path: [String]) -> String {
        path.enumerated().map { index, key in
            index == 0 || stays(key) && Int(key) == nil && !key.isTime ? key : "*"
        }.joined(separator: ".")
    }
}

extension JSON {
    /// The document with only the start of each long array, and of each object too large to be a struct.
    fileprivate var sample: JSON {
        if let array { return JSON(elements: array.prefix(8).map(\.sample)) }
        guard let members = object?.sorted(by: { $0.key < $1.key }) else { return self }
        return JSON(members: members.prefix(members.count > 100 ? 8 : 100).map { ($0.key, $0.value.sample) })
    }
}

/// Takes some values out of a JSON document, and leaves every other byte as it is.
///
/// Forgetting a subject and erasing a field differ only in how they find those values: by a marker, or by a path.
package enum Blanking {
    private typealias Edit = (old: Bytes, new: [UInt8])

    /// False only if no personal value is in these bytes, which may be many documents and other text.
    package static func mayHoldPersonalValues(_ bytes: Bytes) -> Bool {
        func has(_ character: Unicode.Scalar) -> Bool { bytes.offset(of: UInt8(ascii: character)) != nil }
        // A script may spell the marker with escapes.
        return has("$") && ("$p".withBytes(bytes.holds) || "$\\".withBytes(bytes.holds))
            || has("\\") && "\\u0024".withBytes(bytes.holds)
    }

    /// Visits the personal values of a valid, compact document, outer ones first. A blank one comes with nil.
    package static func forEachPersonalValue(in document: Bytes, _ visit: (_ subject: String, JSONSlice?) -> Void) {
        guard mayHoldPersonalValues(document) else { return }
        walk(JSONSlice(validated: document)) { subject, object in
            visit(subject, "value".withBytes(object.lastMember))
            return true
        }
    }

    /// The document without the personal values that `isGone` picks. Nil if it has none of those.
    package static func removingPersonalValues(
        from document: Bytes, where isGone: (_ subject: String, _ value: JSONSlice) throws -> Bool
    ) rethrows -> [UInt8]? {
        guard mayHoldPersonalValues(document) else { return nil }
        var edits: [Edit] = []
        try walk(JSONSlice(validated: document)) { subject, object in
            guard let value = "value".withBytes(object.lastMember), try isGone(subject, value) else { return true }
            let others = object.members.filter { !$0.key.hasText("value") }.map {
                Array($0.key.bytes) + ":".utf8 + $0.value.bytes
            }
            edits.append((object.bytes, "{".utf8 + Array(others.joined(separator: ",".utf8)) + "}".utf8))
            return false
        }
        return applying(edits, to: document)
    }

    /// False only if the subject is not in these bytes. It is far quicker than a walk.
    static func mayName(_ subject: String, _ bytes: Bytes) -> Bool {
        mayHoldPersonalValues(bytes) && (subject.withBytes(bytes.holds) || bytes.offset(of: UInt8(ascii: "\\")) != nil)
    }

    /// The document with null at these dotted paths. Nil if that changes nothing.
    ///
    /// In an array, a number in the path takes that element, and anything else goes into each.
    static func nulling(_ paths: [Substring.UTF8View], in document: Bytes) -> [UInt8]? {
        var edits: [Edit] = []
        func visit(_ value: JSONSlice, rests: [Substring.UTF8View]) {
            guard !rests.isEmpty, value.kind != .null else { return }
            guard !rests.contains(where: \.isEmpty) else { return edits.append((value.bytes, Array("null".utf8))) }
            // A repeated key is hidden from readers, but it is on the disk.
            for (key, member) in value.members {
                visit(member, rests: key.withText { key in rests.compactMap { $0.rest(afterKey: key) } })
            }
            for (index, element) in value.elements.enumerated() {
                let own = rests.compactMap { $0.startsWithIndex ? $0.rest(afterKey: String(index).utf8) : $0 }
                visit(element, rests: own)
            }
        }
        visit(JSONSlice(validated: document), rests: paths)
        return applying(edits, to: document)
    }

    /// Calls `visit` with each object that has the marker, and goes into it if that returns true.
    private static func walk(_ value: JSONSlice, _ visit: (String, JSONSlice) throws -> Bool) rethrows {
        guard value.kind == .object || value.kind == .array else { return }
        let subject = value.kind == .object ? "$personal".withBytes(value.lastMember)?.string : nil
        if let subject, try !visit(subject, value) { return }
        for member in value.members { try walk(member.value, visit) }
        for element in value.elements { try walk(element, visit) }
    }

    /// The edits lie within the document, in order.
    private static func applying(_ edits: [Edit], to document: Bytes) -> [UInt8]? {
        guard !edits.isEmpty, let base = document.baseAddress else { return nil }
        var edited: [UInt8] = []
        var copied = 0
        for (old, new) in edits {
            let start = (old.baseAddress ?? base) - base
            edited += document[copied..<start]
            edited += new
            copied = start + old.count
        }
        return edited + document[copied...]
    }
}

extension Substring.UTF8View {
    fileprivate var startsWithIndex: Bool {
        Int(String(decoding: prefix { $0 != UInt8(ascii: ".") }, as: UTF8.self)) != nil
    }

    /// What is left of a path once it has gone through a key, which may itself hold dots. Nil if it leads elsewhere.
    fileprivate func rest(afterKey key: some Collection<UInt8>) -> Self? {
        guard starts(with: key), case let rest = dropFirst(key.count) else { return nil }
        return rest.isEmpty ? rest : rest.first == UInt8(ascii: ".") ? rest.dropFirst() : nil
    }
}

extension JSON {
    /// The same, without the personal values that `isGone` picks by their subjects.
    package func removingPersonalValues(where isGone: (String) throws -> Bool) rethrows -> JSON {
        try bytes.withUnsafeBytes {
            try Blanking.removingPersonalValues(from: $0) { subject, _ in try isGone(subject) }
        }
        .map(JSON.init(validated:)) ?? self
    }

    package var withoutPersonalValues: JSON { removingPersonalValues { _ in true } }

    /// The same, without one subject's personal values.
    package func forgetting(_ subject: String) -> JSON {
        guard bytes.withUnsafeBytes({ Blanking.mayName(subject, $0) }) else { return self }
        return removingPersonalValues { $0.utf8.elementsEqual(subject.utf8) }
    }

    /// The subjects of its personal values that are blank.
    package var blankSubjects: Set<String> {
        var subjects: Set<String> = []
        bytes.withUnsafeBytes { Blanking.forEachPersonalValue(in: $0) { if $1 == nil { subjects.insert($0) } } }
        return subjects
    }

    /// The same, but blank for each subject that is blank in the other. A value that is gone is equal to any.
    package func blanked(like other: JSON) -> JSON {
        let gone = other.blankSubjects
        return gone.isEmpty ? self : removingPersonalValues(where: gone.contains)
    }

    /// The same, with null at these dotted paths below `root`. It is the `data` or the `metadata` of an event of this type.
    package func nulling(_ fields: [String], as root: String, ofType type: String) -> JSON {
        var paths = fields.compactMap { $0[...].utf8.rest(afterKey: root.utf8) }
        if root == "data", let work = WorkType(rawValue: type) {
            paths = work == .timerSet ? paths.map { ("input.data." + Substring($0))[...].utf8 } : []
        }
        return bytes.withUnsafeBytes { Blanking.nulling(paths, in: $0) }.map(JSON.init(validated:)) ?? self
    }
}

import EventStore

/// One key or one plain value in a JSON document. Redacting and exploring both rewrite documents a site at a time.
struct JSONSite {
    enum Kind { case key, string, number, bool }

    let kind: Kind

    /// The keys that lead to it, without the indexes of arrays. A key's own path ends before it.
    let path: [String]

    /// The key, the string without its escapes, or the literal.
    let text: String
    /// Whether it lies within a personal value.
    var isPersonal = false

    /// Whether it is a key or a string, and so could be something that a person typed.
    var isText: Bool { kind == .key || kind == .string }
}

extension JSON {
    /// Every site, in the order in which ``rewriting(at:_:)`` meets them.
    func sites(at path: [String]) -> [JSONSite] {
        var sites: [JSONSite] = []
        func collect(_ value: JSONSlice, at path: [String], isPersonal: Bool) {
            if let site = JSONSite(value, at: path, isPersonal: isPersonal) { return sites.append(site) }
            for element in value.elements { collect(element, at: path, isPersonal: isPersonal) }
            for (key, member) in value.members {
                let name = key.string ?? ""
                sites.append(JSONSite(kind: .key, path: path, text: name, isPersonal: isPersonal))
                collect(member, at: path + [name], isPersonal: isPersonal || value.hasPersonalValue(at: name))
            }
        }
        withSlice { collect($0, at: path, isPersonal: false) }
        return sites
    }

    /// The document with each site's text replaced, except where `replacement` returns nil.
    ///
    /// Keys come out sorted, so their order tells nothing of the keys that they replaced.
    func rewriting(at path: [String], _ replacement: (JSONSite) -> String?) -> JSON {
        func rewrite(_ value: JSONSlice, at path: [String], isPersonal: Bool) -> JSON {
            if let site = JSONSite(value, at: path, isPersonal: isPersonal) {
                guard let text = replacement(site) else { return JSON(value) }
                return site.kind == .string ? .string(text) : JSON(validated: Array(text.utf8))
            }
            guard value.kind != .null else { return .null }
            guard value.kind == .object else {
                return JSON(elements: value.elements.map { rewrite($0, at: path, isPersonal: isPersonal) })
            }
            return JSON(
                members: value.members.map { key, member in
                    let name = key.string ?? ""
                    let newName = replacement(JSONSite(kind: .key, path: path, text: name, isPersonal: isPersonal))
                    return (
                        newName ?? name,
                        rewrite(member, at: path + [name], isPersonal: isPersonal || value.hasPersonalValue(at: name))
                    )
                })
        }
        return withSlice { rewrite($0, at: path, isPersonal: false) }
    }
}

extension JSONSite {
    fileprivate init?(_ value: JSONSlice, at path: [String], isPersonal: Bool) {
        switch value.kind {
        case .string: self.init(kind: .string, path: path, text: value.string ?? "")
        case .number: self.init(kind: .number, path: path, text: String(decoding: value.bytes, as: UTF8.self))
        case .bool: self.init(kind: .bool, path: path, text: String(decoding: value.bytes, as: UTF8.self))
        case .null, .array, .object: return nil
        }
        self.isPersonal = isPersonal
    }
}

extension JSONSlice {
    fileprivate func hasPersonalValue(at key: String) -> Bool { key == "value" && member("$personal") != nil }
}

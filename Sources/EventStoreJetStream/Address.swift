import EventStore

/// A cluster's nodes and the name of one log on it.
package struct Address: Sendable, CustomStringConvertible, CustomReflectable {
    struct Node: Equatable, Sendable, CustomStringConvertible {
        let host: String
        let port: Int

        var description: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }
    }

    enum Login: Equatable, Sendable {
        case token(String)
        case user(String, password: String)
    }

    /// Also the name of its stream. It is safe as the name of a file.
    package let name: String
    let nodes: [Node]
    let login: Login?
    let isTLS: Bool
    let acceptsOldServers: Bool

    static var oldServersSuffix: String { "?old-servers=accept" }

    package var description: String {
        "\(isTLS ? "tls" : "nats")://\(nodes.map(\.description).joined(separator: ","))/\(name)"
    }

    package var withoutLogin: String { description + (acceptsOldServers ? Self.oldServersSuffix : "") }

    /// Keeps the login out of `dump` and of debuggers' and test runners' output.
    package var customMirror: Mirror { Mirror(self, children: []) }

    /// No error quotes the text: in a malformed address, any part could be a password.
    init(parsing text: String) throws {
        acceptsOldServers = text.hasSuffix(Self.oldServersSuffix)
        let plain = text.dropLast(acceptsOldServers ? Self.oldServersSuffix.count : 0)
        guard let (rest, isTLS) = Self.droppingScheme(plain) else { throw Self.mistake("has no nats:// or tls://") }
        guard let slash = rest.lastIndex(of: "/"), case let name = rest[slash...].dropFirst(),
            (1...128).contains(name.count), name.allSatisfy({ $0.isNamePart })
        else { throw Self.mistake("must end in a name of up to 128 letters, digits, - and _") }

        var nodes = [Node]()
        var login = Login?.none
        for item in rest[..<slash].split(separator: ",", omittingEmptySubsequences: false) {
            var (place, isItemTLS) = Self.droppingScheme(item) ?? (item, isTLS)
            guard isItemTLS == isTLS else { throw Self.mistake("mixes nats:// and tls://") }
            if let at = place.lastIndex(of: "@") {
                let given = try Self.login(place[..<at])
                guard nodes.isEmpty || given == login else {
                    throw Self.mistake("has a login that is not the first node's (write a comma in one as %2C)")
                }
                login = given
                place = place[at...].dropFirst()
            }
            let node = try Self.node(place)
            if !nodes.contains(node) { nodes.append(node) }
        }
        self.name = String(name)
        self.nodes = nodes
        self.login = login
        self.isTLS = isTLS
    }

    private static func droppingScheme(_ text: Substring) -> (rest: Substring, isTLS: Bool)? {
        if text.hasPrefix("nats://") { return (text.dropFirst("nats://".count), false) }
        return text.hasPrefix("tls://") ? (text.dropFirst("tls://".count), true) : nil
    }

    private static func node(_ text: Substring) throws -> Node {
        var host = text
        var port = Int?(4222)
        if let colon = text.lastIndex(of: ":"), text.last != "]" {
            host = text[..<colon]
            port = Int(text[colon...].dropFirst())
        }
        guard let port, (1...65535).contains(port) else { throw mistake("has a port that is not from 1 to 65535") }
        let isIPv6 = host.first == "[" && host.last == "]"
        if isIPv6 { host = host.dropFirst().dropLast() }
        guard !host.isEmpty, host.allSatisfy({ $0.isNamePart || $0 == "." || isIPv6 && $0 == ":" }) else {
            throw mistake("has a host that is empty or malformed")
        }
        return Node(host: String(host), port: port)
    }

    private static func login(_ text: Substring) throws -> Login {
        guard !text.isEmpty else { throw mistake("has nothing before its @") }
        guard let colon = text.firstIndex(of: ":") else { return .token(try unescaped(text)) }
        return .user(try unescaped(text[..<colon]), password: try unescaped(text[colon...].dropFirst()))
    }

    private static func unescaped(_ text: Substring) throws -> String {
        let pieces = text.utf8.split(separator: UInt8(ascii: "%"), omittingEmptySubsequences: false)
        var bytes = Array(pieces[0])
        for piece in pieces.dropFirst() {
            guard piece.count >= 2, let byte = UInt8(String(decoding: piece.prefix(2), as: UTF8.self), radix: 16) else {
                throw mistake("has a login with a % that is not an escape (write it as %25)")
            }
            bytes += [byte] + piece.dropFirst(2)
        }
        // The client copies a login into its greeting, which is JSON, without escaping it.
        guard bytes.allSatisfy({ $0 >= 0x20 && $0 != UInt8(ascii: "\"") && $0 != UInt8(ascii: "\\") }) else {
            throw mistake("has a login with a quote, a backslash or a control character, which the client cannot send")
        }
        return String(decoding: bytes, as: UTF8.self)
    }

    private static func mistake(_ what: String) -> EventStoreError {
        EventStoreError(.invalidInput, "The cluster's address \(what). Write it as nats://HOST:PORT[,HOST:PORT…]/NAME.")
    }
}

extension Character {
    fileprivate var isNamePart: Bool { isASCII && (isLetter || isNumber || self == "-" || self == "_") }
}

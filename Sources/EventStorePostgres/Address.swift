import EventStore

/// A libpq URI, and the name of one log in its database.
struct Address: Sendable, CustomStringConvertible, CustomReflectable {
    static var schemes: [String] { ["postgres://", "postgresql://"] }

    /// It is safe as the name of a file, and within quotes in SQL.
    let name: String
    /// What libpq is given.
    let uri: String
    /// Without the password, and without the options, which may hold one.
    let description: String
    /// With every option that holds no secret.
    let withoutPasswords: String

    /// Keeps the password out of `dump` and of debuggers' and test runners' output.
    var customMirror: Mirror { Mirror(self, children: []) }

    /// No error quotes the text. A password with a bare `@` or `/` would pass for a host or a port, which libpq's errors show.
    init(parsing text: String) throws {
        guard let scheme = Self.schemes.first(where: text.hasPrefix), !text.utf8.contains(0) else {
            throw Self.mistake("has no postgres://")
        }
        var rest = text.dropFirst(scheme.count)
        var login: Substring = ""
        if let at = rest.prefix(while: { $0 != "/" }).firstIndex(of: "@") {
            login = rest[...at]
            rest = rest[at...].dropFirst()
        }
        let place = rest.prefix { $0 != "?" }
        let ports = place.prefix { $0 != "/" }.split(separator: ",").map { (host: Substring) -> Substring in
            host[(host.lastIndex(of: "]") ?? host.startIndex)...].drop { $0 != ":" }.dropFirst()
        }
        let user = login.prefix { $0 != ":" && $0 != "@" }
        guard !place.contains("@"), !user.contains("?"), ports.allSatisfy({ $0.isEmpty || UInt16($0) != nil }) else {
            throw Self.mistake("has a malformed host or port (in a password, write @ as %40 and / as %2F)")
        }

        let options = rest.dropFirst(place.count + 1).split(separator: "&")
        let names = options.filter { $0.hasPrefix("log=") }.map { $0.dropFirst("log=".count) }
        guard names.count == 1, (1...128).contains(names[0].count),
            names[0].allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-" || $0 == "_") })
        else { throw Self.mistake("needs one log=NAME, with a name of up to 128 letters, digits, - and _") }

        let others = options.filter { !$0.hasPrefix("log=") }.joined(separator: "&")
        name = String(names[0])
        uri = "\(scheme)\(login)\(place)\(others.isEmpty ? "" : "?")\(others)"
        description = "\(scheme)\(user)\(user.isEmpty ? "" : "@")\(place)?log=\(name)"
        // libpq decodes the names of options, so one with an escape in it may be a password's.
        let harmless = options.filter { option in
            let key = option.prefix { $0 != "=" }
            return !["log", "password", "sslpassword", "oauth_client_secret"].contains(key) && !key.hasPrefix("scram_")
                && !key.contains("%")
        }
        withoutPasswords = ([description] + harmless.map(String.init)).joined(separator: "&")
    }

    static func mistake(_ what: String) -> EventStoreError {
        EventStoreError(
            .invalidInput, "The shared log's address \(what). Write it as postgres://USER@HOST/DATABASE?log=NAME.")
    }
}

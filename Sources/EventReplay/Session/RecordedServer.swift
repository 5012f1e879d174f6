import EventBus
import EventStore

/// One server as a session knows it: how it started, and how it should end.
package struct RecordedServer: Sendable {
    enum Ending: Sendable {
        /// Kept whole, so that a difference can be named by its field.
        case state(JSON)
        case digest(String)

        /// Above this size a final state would double the file for little gain.
        private static let wholeBytes = 1 << 18

        init(_ state: JSON) {
            self = state.bytes.count <= Self.wholeBytes ? .state(state) : .digest(Self.digest(of: state))
        }

        static func digest(of state: JSON) -> String {
            let digits = String(state.withoutPersonalValues.bytes.withUnsafeBytes { XXHash.hash($0) }, radix: 16)
            return String(repeating: "0", count: 16 - digits.count) + digits
        }
    }

    /// The version of a server that is known only as a sender, because a program that lacks it wrote the file.
    static let unknownVersion = 0

    package let name: String
    package let version: Int
    package var state: JSON

    /// Whether no event had changed the server yet, so that a later version of it can start as it likes.
    var isFresh: Bool

    /// Nil where the session makes no promise about the end.
    var ending: Ending?

    /// Pairs up the states of one set of servers: as given, at the start of a session, and at its end.
    static func list(fresh: [ServerState], start: [ServerState], end: [ServerState]?) -> [RecordedServer] {
        start.enumerated().map { index, server in
            RecordedServer(
                name: server.name, version: server.version, state: server.state, isFresh: fresh.contains(server),
                ending: end.map { Ending($0[index].state) })
        }
    }

    func write(to output: inout ByteBuffer) {
        output.append(literal: #"{"name":"#)
        JSONString.write(name, to: &output)
        output.append(utf8: #","version":\#(version),"fresh":\#(isFresh),"state":"#)
        output.append(state)
        switch ending {
        case .state(let state):
            output.append(literal: #","finalState":"#)
            output.append(state)
        case .digest(let digest): output.append(utf8: #","finalDigest":"\#(digest)""#)
        case nil: break
        }
        output.append(literal: "}")
    }
}

extension RecordedServer {
    /// A server that the writer of the file lacks. The session must begin before that server's first event.
    package init(unknown name: String) {
        self.init(name: name, version: Self.unknownVersion, state: .null, isFresh: true)
    }

    init(_ json: JSONSlice) throws(SessionHeader.Flaw) {
        guard let name = json.member("name")?.string, let version = json.member("version")?.int,
            let state = json.member("state")
        else { throw .lacks("the \"name\", \"version\" or \"state\" of a server") }
        let whole = json.member("finalState").map { Ending.state(JSON($0)) }
        self.init(
            name: name, version: version, state: JSON(state), isFresh: json.member("fresh")?.bool ?? false,
            ending: whole ?? json.member("finalDigest")?.string.map(Ending.digest))
    }
}

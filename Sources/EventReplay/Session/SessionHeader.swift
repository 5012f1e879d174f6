import EventBus
import EventStore

/// Line 1 of a session file, as docs/sessions.md specifies it.
package struct SessionHeader: Sendable {
    static let format = 1

    /// How many events follow. Nil for input without a header.
    package var events: Int?
    package var name: String?

    /// The stream that the servers listen to.
    package var stream: String
    package var servers: [RecordedServer] = []

    /// The positions from each erased or lost event to that erase or repair, where cascades cannot be compared.
    package var unchecked: [ClosedRange<Int>] = []

    /// In a crashed session, the position of the last input, which ended the process and so has no recorded cascade.
    package var fatalPosition: Int?

    /// Whether the events are bare requests. Never true of a header that is written.
    package var isBare = false

    /// The names of the recorded servers that are not among `available`.
    package func servers(missingFrom available: [any Server]) -> [String] {
        let names = Set(available.map { type(of: $0).name })
        return servers.map(\.name).filter { !names.contains($0) }
    }

    /// Appends the line. The keys that identify the file come first, for people and for `head`.
    func write(to output: inout ByteBuffer) {
        output.append(utf8: #"{"todolog":"session","format":\#(Self.format),"events":\#(events ?? 0),"#)
        if let name {
            output.append(literal: #""name":"#)
            JSONString.write(name, to: &output)
            output.append(literal: ",")
        }
        if let fatalPosition { output.append(utf8: #""fatal":\#(fatalPosition),"#) }
        output.append(literal: #""stream":"#)
        JSONString.write(stream, to: &output)
        let ranges = unchecked.map { #"{"from":\#($0.lowerBound),"through":\#($0.upperBound)}"# }
        output.append(utf8: #","unchecked":[\#(ranges.joined(separator: ","))],"servers":["#)
        for (index, server) in servers.enumerated() {
            if index > 0 { output.append(literal: ",") }
            server.write(to: &output)
        }
        output.append(literal: "]}\n")
    }
}

extension SessionHeader {
    /// What is wrong with a header, without the file's name.
    struct Flaw: Error {
        let cause: String
        var kind = EventStoreError.Kind.invalidInput

        static func lacks(_ what: String) -> Flaw { Flaw(cause: "the session header lacks \(what)") }
    }

    /// Returns nil if `json` is not a header at all.
    init?(_ json: JSONSlice) throws(Flaw) {
        guard json.member("todolog")?.string == "session" else { return nil }
        guard let format = json.member("format")?.int, format >= 1 else { throw .lacks("its \"format\" number") }
        guard format <= Self.format else {
            throw Flaw(
                cause: "the session has format \(format), and this program reads up to \(Self.format); upgrade it",
                kind: .unsupportedFormat)
        }
        guard let events = json.member("events")?.int, events >= 0 else { throw .lacks("its count of \"events\"") }
        guard let list = json.member("servers"), list.kind == .array else { throw .lacks("its list of \"servers\"") }
        self.init(events: events, name: json.member("name")?.string, stream: json.member("stream")?.string ?? "")
        fatalPosition = json.member("fatal")?.int
        for server in list.elements { servers.append(try RecordedServer(server)) }
        guard !stream.isEmpty else { throw .lacks("the servers' \"stream\"") }
        for range in json.member("unchecked").map({ Array($0.elements) }) ?? [] {
            guard let from = range.member("from")?.int, let through = range.member("through")?.int, from <= through
            else { throw .lacks("\"from\" and \"through\" in an \"unchecked\" range") }
            unchecked.append(from...through)
        }
    }
}

import EventStore

/// An event as one line of JSON, as `read` prints it and session files hold it.
///
/// After the ten usual keys come, only where they apply: `role`; `cascade`, the number of events that an input set
/// off; `schema`; and `erased`. A server's event has its `cause`, `request` and `sender` first in its metadata.
package enum EventLine {
    /// Appends the event, without a line break.
    package static func write(_ event: RecordedEvent, to output: inout ByteBuffer) {
        output.append(literal: #"{"position":"#)
        output.append(decimal: event.position)
        output.append(literal: #","stream":""#)
        JSONString.escape(event.streamBytes, to: &output)
        output.append(literal: #"","version":"#)
        output.append(decimal: event.version)
        output.append(literal: #","type":""#)
        JSONString.escape(event.typeBytes, to: &output)
        output.append(literal: #"","id":""#)
        writeEscapedID(of: event, to: &output)
        output.append(literal: #"","time":""#)
        event.time.write(to: &output)
        output.append(literal: #"","recorded":""#)
        event.recorded.write(to: &output)
        output.append(literal: #"","tags":"#)
        writeTags(of: event, to: &output)
        output.append(literal: #","metadata":"#)
        writeMetadata(of: event, to: &output)
        output.append(literal: #","data":"#)
        output.append(event.dataBytes)
        writeRareKeys(of: event, to: &output)
        output.append(literal: "}")
    }

    /// Appends an event that is not in a log yet, in a form that `append` reads. Defaults are left out.
    package static func write(_ event: NewEvent, to output: inout ByteBuffer) {
        let members: [(key: String, value: JSON?)] = [
            ("type", "\(event.type)"), ("stream", "\(event.stream)"), ("id", event.id.map { "\($0)" }),
            ("time", event.time.map { "\($0)" }), ("tags", JSON(elements: event.tags.map { "\($0)" })),
            ("metadata", event.metadata), ("data", event.data),
        ]
        var object = ObjectWriter(to: &output)
        for case (let key, let value?) in members {
            object.key(key, to: &output)
            value.withSlice { output.append($0.bytes) }
        }
        object.end(to: &output)
    }

    @inline(__always)
    /// Marks the line that `output` ends with as that of an event which waits in an outbox.
    package static func markPending(in output: inout ByteBuffer) {
        output.truncate(to: output.count - 1)
        output.append(literal: #","pending":true}"#)
    }

    private static func writeEscapedID(of event: RecordedEvent, to output: inout ByteBuffer) {
        let start = output.count
        event.writeID(to: &output)
        let id = output[start..<output.count]
        guard _slowPath(id.needsEscapingInJSON) else { return }
        let copy = Array(id)
        output.truncate(to: start)
        copy.withUnsafeBytes { JSONString.escape($0, to: &output) }
    }

    @inline(__always)
    package static func writeTags(of event: RecordedEvent, to output: inout ByteBuffer) {
        output.append(literal: "[")
        for index in 0..<event.tagCount {
            if index > 0 { output.append(literal: ",") }
            JSONString.write(event.tagBytes(at: index), to: &output)
        }
        output.append(literal: "]")
    }

    @inline(__always)
    package static func writeMetadata(of event: RecordedEvent, to output: inout ByteBuffer) {
        let own = event.metadataBytes
        guard !event.role.isFromServer else { return writeLineage(of: event, before: own, to: &output) }
        if own.isEmpty { output.append(literal: "{}") } else { output.append(own) }
    }

    private static func writeLineage(of event: RecordedEvent, before own: Bytes, to output: inout ByteBuffer) {
        output.append(literal: #"{"cause":"#)
        JSONString.write(event.cause ?? "", to: &output)
        output.append(literal: #","request":"#)
        JSONString.write(event.request ?? "", to: &output)
        output.append(literal: #","sender":"#)
        JSONString.write(event.sender ?? "", to: &output)
        guard own.count > 2, own[0] == UInt8(ascii: "{") else { return output.append(literal: "}") }
        output.append(literal: ",")
        output.append(Bytes(rebasing: own.dropFirst()))
    }

    @inline(__always)
    private static func writeRareKeys(of event: RecordedEvent, to output: inout ByteBuffer) {
        switch event.role {
        case .plain: break
        case .input:
            output.append(literal: #","role":"input","cascade":"#)
            output.append(decimal: event.cascadeCount)
        case .derived: output.append(literal: #","role":"derived""#)
        case .report: output.append(literal: #","role":"report""#)
        }
        if event.schemaVersion != 1 {
            output.append(literal: #","schema":"#)
            output.append(decimal: event.schemaVersion)
        }
        if event.isErased { output.append(literal: #","erased":true"#) }
    }
}

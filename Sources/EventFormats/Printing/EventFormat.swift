import EventStore

/// A way to write events as text.
///
/// Each can be loaded again, but only ``jsonLines`` keeps schema versions, cascades and erasures, and so makes a copy.
public struct EventFormat: Hashable, Sendable {
    private enum Kind { case jsonLines, csv, cloudEvents }

    private let kind: Kind

    /// One JSON object a line. Loading also takes arrays and pretty-printed objects.
    public static let jsonLines = EventFormat(kind: .jsonLines)
    /// A table with a header, whose cells no spreadsheet runs as formulas. Tags, metadata and data are JSON text.
    public static let csv = EventFormat(kind: .csv)
    /// One CloudEvent a line, in the JSON format of CloudEvents 1.0.
    ///
    /// Its `tags` and `metadata` attributes are JSON text. A control character in a type or an id is spelled as in
    /// `\u{a}`.
    public static let cloudEvents = EventFormat(kind: .cloudEvents)

    /// The line that goes before the events, if the format has one.
    public var header: String? { kind == .csv ? CSV.eventHeader : nil }

    /// One event, without a line break after it.
    public func text(of event: RecordedEvent) -> String {
        var output = ByteBuffer()
        var scratch = ByteBuffer()
        write(event, to: &output, scratch: &scratch)
        return output.copyString()
    }

    /// Appends one event, without a line break.
    @inline(__always)
    package func write(_ event: RecordedEvent, to output: inout ByteBuffer, scratch: inout ByteBuffer) {
        switch kind {
        case .jsonLines: EventLine.write(event, to: &output)
        case .csv: CSV.write(event, to: &output, scratch: &scratch)
        case .cloudEvents: CloudEvent.write(event, to: &output)
        }
    }
}

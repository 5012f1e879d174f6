import EventFormats
import EventStore

/// What a column says about each event.
enum Attribute: Hashable, Sendable {
    /// Its `time`, in microseconds.
    case time
    /// 1 if no server sent it, and otherwise 0.
    case isInput
    /// Not of each event, but three numbers about a whole stripe: its rows, and their earliest and latest time.
    case span
    /// What the field holds, spelled as the event spells it, so that a test on it comes out as on the event.
    case field(Field)
    /// Not of each event either: the codes of a field that a stripe has, and then how many events have each.
    case tally(Field)

    /// Saved columns are known by this name. Raise the number whenever the same event would give another value.
    var columnName: String {
        switch self {
        case .time: "time 2"
        case .isInput: "input 2"
        case .span: "span 2"
        case .tally(let field): "\(field) tally 2"
        case .field(let field): "\(field) 2"
        }
    }

    var dictionaryName: String { "\(columnName) values" }

    var needsPayload: Bool { if case .field(let field) = self { field.needsPayload } else { false } }
}

/// Makes the column of one attribute from events.
final class AttributeReader {
    let attribute: Attribute
    @exclusivity(unchecked) private var builder: ColumnBuilder
    @exclusivity(unchecked) private var values = NameList()
    @exclusivity(unchecked) private var scratch = ByteBuffer()

    init(_ attribute: Attribute, extending column: StoredColumn? = nil, expecting rowCount: Int = 0) {
        self.attribute = attribute
        builder = ColumnBuilder(extending: column, expecting: rowCount)
    }

    var rowCount: Int { builder.rowCount }
    var valueBytes: Int { builder.valueBytes }

    func read(_ run: some EventList, into rows: Rows) {
        switch attribute {
        case .time: builder.add(run.times, at: rows)
        case .span, .tally: preconditionFailure("it is about a whole stripe")
        case .isInput: builder.add(run.numbers { $0.role.isFromServer ? 0 : 1 }, at: rows)
        case .field(let field):
            values.removeAll()
            if let names = run.nameNumbers(of: field) {
                let places = listOnce(field, of: run, numbered: names)
                builder.add(values, places: places, at: rows)
            } else {
                run.forEachEvent { list(field, of: $0) }
                builder.add(values, at: rows)
            }
        }
    }

    @inline(__always) private func list(_ field: Field, of event: RecordedEvent) {
        field.value(in: event, scratch: &scratch)?.writeTagged(to: &values.bytes)
        values.endName()
    }

    /// Lists only the first of the events that share a number. Returns the place of each event's value in the list.
    private func listOnce(_ field: Field, of run: some EventList, numbered numbers: consuming [Int]) -> [Int] {
        var places = [Int](repeating: -1, count: numbers.reduce(0, max) + 1)
        for index in numbers.indices {
            if places[numbers[index]] < 0 {
                places[numbers[index]] = values.count
                list(field, of: run[index])
            }
            numbers[index] = places[numbers[index]]
        }
        return numbers
    }

    /// Leaves the reader empty.
    func finish(rows count: Int, in dictionary: FieldDictionary? = nil) -> StoredColumn {
        var full = ColumnBuilder()
        swap(&full, &builder)
        return full.finish(rows: count, in: dictionary)
    }
}

/// Events in the order of the log: a run as it is stored, or what upgrading made of one.
protocol EventList {
    var count: Int { get }
    /// Each event's `time`, in microseconds.
    var times: [Int] { get }
    subscript(index: Int) -> RecordedEvent { get }
    func forEachEvent(_ body: (RecordedEvent) throws -> Void) rethrows
    /// A small number for each event, which stands for the field's value. Nil unless that is known without reading it.
    func nameNumbers(of field: Field) -> [Int]?
}

extension EventRun: EventList {
    func nameNumbers(of field: Field) -> [Int]? {
        field.root == .stream ? streamNumbers : field.root == .type ? typeNumbers : nil
    }
}

extension [RecordedEvent]: EventList {
    func forEachEvent(_ body: (RecordedEvent) throws -> Void) rethrows { try forEach(body) }
    var times: [Int] { map { Int($0.time.microseconds) } }
    func nameNumbers(of field: Field) -> [Int]? { nil }
}

extension EventList {
    @inline(__always) func numbers(_ number: (RecordedEvent) -> Int) -> [Int] {
        var numbers: [Int] = []
        numbers.reserveCapacity(count)
        forEachEvent { numbers.append(number($0)) }
        return numbers
    }
}

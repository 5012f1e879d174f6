import EventStoreBase
import EventStoreLibpq

/// A statement's parameter. Each goes in binary, apart from the statement's text.
enum Parameter {
    case text(String)
    case integer(Int)
    case bytes([UInt8])

    /// Its number in the catalog `pg_type`.
    var type: Oid {
        switch self {
        case .text: 25
        case .integer: 20
        case .bytes: 17
        }
    }

    func write(to output: inout ByteBuffer) {
        switch self {
        case .text(let text): output.append(utf8: text)
        case .integer(let number): output.append(littleEndian: Int64(number).byteSwapped)
        case .bytes(let bytes): bytes.withUnsafeBytes { output.append($0) }
        }
    }
}

/// A statement's result, in binary.
final class Rows {
    private let result: OpaquePointer

    init(taking result: OpaquePointer) { self.result = result }

    deinit { pq.PQclear(result) }

    var count: Int { Int(pq.PQntuples(result)) }

    /// Nil if the statement succeeded.
    var complaint: Complaint? {
        [PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(pq.PQresultStatus(result)) ? nil : Complaint(result)
    }

    /// Empty for NULL.
    func bytes(_ row: Int, _ column: Int) -> [UInt8] {
        let (row, column) = (Int32(row), Int32(column))
        let count = Int(pq.PQgetlength(result, row, column))
        return Array(UnsafeRawBufferPointer(start: pq.PQgetvalue(result, row, column), count: count))
    }

    /// 0 for NULL.
    func integer(_ row: Int, _ column: Int) -> Int { bytes(row, column).reduce(0) { $0 << 8 | Int($1) } }
    func isTrue(_ row: Int, _ column: Int) -> Bool { integer(row, column) != 0 }
}

/// An error or a warning of the server's, or the loss of the connection.
struct Complaint: Error {
    /// Its SQLSTATE. It is empty unless it comes from a server.
    var code = ""
    var message: String

    static var missingTable: String { "42P01" }
    static var missingRight: String { "42501" }
    static var lockTimeout: String { "55P03" }

    /// Whether the statement may have been committed all the same: with a warning, a broken connection, or a failing server.
    var leavesDoubt: Bool {
        code.isEmpty || ["00", "01", "08", "40003", "57", "58", "XX"].contains(where: code.hasPrefix)
    }

    /// Whether a later attempt may do better: after a failover, a lost race, or once there is room.
    var mayPass: Bool { leavesDoubt || ["25", "40", "53", "55"].contains(where: code.hasPrefix) }
}

extension Complaint {
    /// It leaves out the details, which may quote a row.
    init(_ result: OpaquePointer?) {
        func field(_ letter: Unicode.Scalar) -> String? {
            pq.PQresultErrorField(result, Int32(letter.value)).map { String(cString: $0) }
        }
        self.init(code: field("C") ?? "", message: field("M") ?? "the connection was lost")
    }
}

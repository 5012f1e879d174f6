import EventStore
import EventStoreConformance
import EventStoreJetStream
import EventStorePostgres
import Foundation
import Testing

/// tools/cluster-test starts the servers, and names them in the environment.
struct ConformanceTests {
    static let server = ProcessInfo.processInfo.environment["TODOLOG_TEST_NODES"]

    let name = "conformance-\(UUID())"

    @Test(arguments: ConformanceCheck.all) func memoryConforms(_ check: ConformanceCheck) async throws {
        let server = InMemoryServer()
        try await check.run { server.connect() }
    }

    @Test(.enabled(if: server != nil), .serialized, arguments: ConformanceCheck.all)
    func theServerConforms(_ check: ConformanceCheck) async throws {
        let server = try #require(Self.server)
        try await check.run {
            try PostgresLog.takes(server) ? PostgresLog("\(server)?log=\(name)") : Cluster("\(server)/\(name)").log()
        }
    }

    @Test func aLogThatOverwritesIsFoundOut() async throws {
        final class Careless: SharedLog {
            let name = "careless"
            let log: any SharedLog

            init(_ log: any SharedLog) { self.log = log }

            func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
                try log.lastSequence(creatingIfMissing: creatingIfMissing, within: limit)
            }

            func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
                try log.fetch(from: first, count: count, within: limit)
            }

            func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
                _ = try log.publish(message, within: limit)
                return .stored
            }
        }
        let server = InMemoryServer()
        let check = try #require(ConformanceCheck.all.first { $0.description == "Each race has one winner" })
        await #expect(throws: ConformanceCheck.Failure.self) { try await check.run { Careless(server.connect()) } }
    }
}

import Bank
import EventBus
import EventStore
import EventStoreConformance
import Foundation
import Testing

@Test func twoBranchesThatWorkedOfflineNeitherOverdrawNorShareAName() async throws {
    let folder = NSTemporaryDirectory() + "branches-\(UUID())"
    defer { try? FileManager.default.removeItem(atPath: folder) }
    let server = InMemoryServer()
    let north = try await EventLog.open(at: folder + "/north", replicaOf: Sharing(server.connect()))
    let south = try await EventLog.open(at: folder + "/south", replicaOf: Sharing(server.connect()))
    func teller(at branch: EventLog) async throws -> Bus {
        try await Bus(branch, stream: Money.stream, servers: [Teller()])
    }
    try await teller(at: north).send(Money.requestDeposit(account: "savings", cents: 1000))
    for branch in [north, south] { _ = try await branch.syncBranch() }

    server.isDown = true
    for (branch, owner) in [(north, "customer-1"), (south, "customer-2")] {
        try await teller(at: branch).send(Money.requestWithdrawal(account: "savings", cents: 600))
        try await branch.openAccount("holiday", for: owner)
    }
    server.isDown = false

    #expect(try await north.syncBranch() == [])
    let news = try await south.syncBranch()
    #expect(news.count == 2 && news[0].contains("insufficientFunds") && news[1].hasPrefix("Not done: account-holiday"))
    #expect(try await teller(at: south).state(of: Teller.self).cents == ["savings": 250])
    #expect(try await south.state(of: Directory()).owners == ["holiday": "customer-1"])
}

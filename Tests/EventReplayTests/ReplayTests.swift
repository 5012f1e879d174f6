import EventBus
import EventReplay
import EventStore
import Foundation
import Testing

@Suite struct ReplayTests {
    /// At positions 1, 3 and 5. The last is declined, with two responses.
    let day: [Cash] = [.requestDeposit(cents: 10), .requestWithdrawal(cents: 7), .requestWithdrawal(cents: 9)]

    @Test func theSameServersAreVerified() async throws {
        let replay = try await record(day).replay(on: [Till<Usual>()])
        #expect(replay.isVerified)
        #expect([replay.events, replay.inputs, replay.compared, replay.unchecked] == [7, 3, 4, 0] as [Int])
        #expect(replay.state(of: Till<Usual>.self).cents == 3)
    }

    @Test func aChangedFieldIsNamedAndEndsTheReplay() async throws {
        let replay = try await record(day).replay(on: [Till<MiscountsSevens>()])
        let found = try #require(replay.divergence)
        #expect(
            found.description == "At position 4, withdrew from Till differs in data.left:\n- recorded: 3\n+ replayed: 4"
        )
        #expect(found.causePosition == 3)
        #expect(replay.inputs == 2)
        #expect(!replay.isVerified)
    }

    @Test func aMissingEventCounts() async throws {
        let found = try #require(try await record(day).replay(on: [Till<NeverAlerts>()]).divergence)
        #expect(found.kind == .missing && found.position == 7 && found.type == "alerted")
        #expect(found.replayed == nil)
    }

    @Test func anExtraEventCounts() async throws {
        let session = try await record(day, with: Till<NeverAlerts>())
        let found = try #require(try session.replay(on: [Till<Usual>()]).divergence)
        #expect(found.kind == .extra && found.position == 7 && found.type == "alerted")
        #expect(found.recorded == nil)
    }

    @Test func aFinalStateCountsWhenEveryEventAgrees() async throws {
        let session = try await record([.requestDeposit(cents: 10)])
        let found = try #require(try session.replay(on: [Till<PaysInterest>()]).divergence)
        #expect(found.kind == .finalState && found.path == "state.cents")
        #expect(found.replayed == 11)
    }

    @Test func aStateTooLargeToKeepIsComparedByItsDigest() async throws {
        struct Padded<Rule: TillRule>: Server {
            static var name: String { "Padded" }
            var padding = String(repeating: "x", count: 300_000)
            var sum = 0
            mutating func apply(_ event: Cash, _ record: RecordedEvent) { sum += Rule.interest }
            func respond(to event: Cash, _ context: Context) -> [Cash] { [] }
        }
        let scratch = try Scratch()
        let lines = try scratch.lines(of: await record(day, with: Padded<Usual>()))
        let session = try scratch.session(of: lines)
        #expect(lines[0].contains("finalDigest"))
        #expect(try session.replay(on: [Padded<Usual>()]).isVerified)
        #expect(try session.replay(on: [Padded<PaysInterest>()]).divergence?.kind == .finalState)
    }

    @Test func aRenamedAndUpcastResponseIsNoDivergence() async throws {
        enum Euros: DomainEvent {
            case requestDeposit(cents: Int)
            case paidIn(tenths: Int)
            static let formerNames = ["deposited": "paidIn"]
            static func schemaVersion(of type: String) -> Int { type == "paidIn" ? 2 : 1 }
            static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
                try JSON(encoding: ["tenths": data["cents"]?.int.map { $0 * 10 }])
            }
        }
        struct Renamed: Server {
            static let name = "Till"
            static let version = 2
            func apply(_ event: Euros, _ record: RecordedEvent) {}
            func respond(to event: Euros, _ context: Context) -> [Euros] {
                if case .requestDeposit(let cents) = event { [.paidIn(tenths: cents * 10)] } else { [] }
            }
        }
        #expect(try await record([.requestDeposit(cents: 4)]).replay(on: [Renamed()]).isVerified)
    }

    @Test(arguments: [(0, 0), (1, 10), (2, 10), (3, 3), (99, 3)])
    func replayStopsAfterTheCascadeThatHoldsAPosition(position: Int, cents: Int) async throws {
        let replay = try await record(day).replay(on: [Till<Usual>()], through: position)
        #expect(replay.state(of: Till<Usual>.self).cents == cents)
        #expect(replay.divergence == nil)
    }

    @Test func skippingAnInputChangesWhatFollowsAndVerifiesNothing() async throws {
        let session = try await record(day)
        let replay = try session.rerun(on: [Till<Usual>()], skipping: [3])
        #expect(replay.state(of: Till<Usual>.self).cents == 1)
        #expect(replay.compared == 0 && !replay.isVerified)
        #expect(complaint { try session.rerun(on: [Till<Usual>()], skipping: [4]) }.contains("input is at position 3"))
        #expect(complaint { try session.rerun(on: [Till<Usual>()], skipping: [8]) }.contains("no input at position 8"))
    }

    @Test func rerecordingAcceptsCascadesThatHaveGrown() async throws {
        let scratch = try Scratch()
        let old = try await record(day + day, with: Till<NeverAlerts>())
        let renewed = try scratch.session(of: scratch.lines(of: old.rerecorded(on: [Till<Usual>()])))
        #expect(try renewed.replay(on: [Till<Usual>()]).isVerified)
        #expect(try renewed.inputs().map(\.position) == [1, 3, 5, 8, 10, 12])
        #expect(try renewed.inputs().map(\.id) == old.inputs().map(\.id))
    }

    @Test func aRunawayCascadeCarriesASessionThatRunsAwayAgain() async throws {
        let scratch = try Scratch()
        let bus = try await bus(Till<NeverStops>(cents: 5))
        let runaway = await #expect(throws: RunawayCascade.self) { try await bus.send(Cash.requestDeposit(cents: 1)) }
        let session = try scratch.session(of: scratch.lines(of: #require(runaway).session))
        #expect(throws: RunawayCascade.self) { try session.replay(on: [Till<NeverStops>()]) }
        #expect(try session.rerun(on: [Till<Usual>()]).state(of: Till<Usual>.self).cents == 6)
    }
}

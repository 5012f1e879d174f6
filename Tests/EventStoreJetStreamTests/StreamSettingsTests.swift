import EventStore
import Testing

@testable import EventStoreJetStream

struct StreamSettingsTests {
    let settings = StreamSettings(name: "orders")

    func info(changing changes: String = "{}", state: JSON = [:], cluster: JSON = ["name": "c"]) throws -> JSON {
        let ours = try #require(settings.configuration(replicas: 3).object)
        let config = ours.merging(try #require(try JSON(parsing: changes).object)) { $1 }
        return ["config": try JSON(encoding: config), "state": state, "cluster": cluster]
    }

    @Test(arguments: ["{}", #"{"max_bytes":1000,"max_msgs":5}"#, #"{"discard":"old","sources":[],"mirror":null}"#])
    func settingsThatDropNothingAreAccepted(changes: String) throws {
        #expect(settings.hazards(in: try info(changing: changes)).isEmpty)
    }

    @Test(arguments: [
        #"{"storage":"memory"}"#, #"{"retention":"workqueue"}"#, #"{"retention":"interest"}"#, #"{"max_age":1}"#,
        #"{"max_msgs":9,"discard":"old"}"#, #"{"max_bytes":9,"discard":"old"}"#, #"{"max_msgs_per_subject":9}"#,
        #"{"allow_rollup_hdrs":true}"#, #"{"allow_msg_ttl":true}"#, #"{"no_ack":true}"#, #"{"persist_mode":"async"}"#,
        #"{"mirror":{"name":"m"}}"#, #"{"sources":[{"name":"m"}]}"#, #"{"num_replicas":1}"#,
        #"{"subjects":["todolog.orders.>"]}"#,
    ])
    func eachSettingThatCouldLoseEventsIsNamed(changes: String) throws {
        #expect(settings.hazards(in: try info(changing: changes)).count == 1)
    }

    @Test func aLoneServerMayHaveOneReplica() throws {
        #expect(settings.hazards(in: try info(changing: #"{"num_replicas":1}"#, cluster: [:])).isEmpty)
    }

    @Test func aStreamThatWasPurgedOrHasHolesIsRefused() throws {
        #expect(settings.hazards(in: try info(state: ["first_seq": 7])).count == 1)
        #expect(settings.hazards(in: try info(state: ["first_seq": 1, "num_deleted": 2])).count == 1)
    }

    @Test func aLeaderCountsOnlyWhileAFollowerAnswersIt() throws {
        let (live, dead, silent): (JSON, JSON, JSON) = (["active": 5], ["offline": true], ["active": 9_000_000_000])
        try StreamSettings.requireMajority(in: info(cluster: ["leader": "a", "replicas": [live, dead]]))
        let cutOff = try info(cluster: ["leader": "a", "replicas": [silent, dead]])
        let leaderless = try info(cluster: ["replicas": [live, live]])
        #expect(throws: Outage.self) { try StreamSettings.requireMajority(in: cutOff) }
        #expect(throws: Outage.self) { try StreamSettings.requireMajority(in: leaderless) }
    }
}

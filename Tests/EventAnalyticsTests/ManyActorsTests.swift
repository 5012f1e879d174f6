import EventAnalytics
import Testing

struct ManyActorsTests {
    @Test func actorsTooManyForOnePassGiveTheSameAnswers() throws {
        let whole = try Analysis(of: RandomLog(seed: 1, count: 1500, users: 200, days: 30).view)
        var sliced = whole
        sliced.actorByteLimit = 1000

        let funnels = try [whole, sliced].map { try $0.funnel(["A", "B", "A"], actor: "data.user") }
        #expect(funnels[0][2].actors > 50)
        #expect(funnels[0].map(\.actors) == funnels[1].map(\.actors))
        #expect(funnels[0].map(\.medianGap) == funnels[1].map(\.medianGap))

        let cohorts = try [whole, sliced].map { try $0.retention(actor: "data.user").map(\.retained) }
        #expect(cohorts[0].count > 1)
        #expect(cohorts[0] == cohorts[1])
    }
}

import EventReplay
import EventStore
import Foundation
import Testing

@Suite struct ScenarioTests {
    let funded: Scenario<Cash>

    init() throws { funded = try Scenario<Cash>(on: [Till<Usual>()]).given(.deposited(cents: 10)) }

    @Test func casesThatShareAPastDoNotDisturbEachOther() throws {
        try funded.when(.requestWithdrawal(cents: 10)).then(.withdrew(cents: 10, left: 0))
        #expect(try funded.when(.requestWithdrawal(cents: 4)).state(of: Till<Usual>.self).cents == 6)
    }

    @Test func aFailureNamesTheFieldAndListsBothSides() {
        let expected = """
            After requestWithdrawal {"cents":4}, response 1, withdrew, has 6 in data.left, not 5.
            Expected:
              withdrew {"cents":4,"left":5}
            Actual:
              withdrew {"cents":4,"left":6}
            """
        #expect(
            complaint { try funded.when(.requestWithdrawal(cents: 4)).then(.withdrew(cents: 4, left: 5)) } == expected)
    }

    @Test func tooFewTooManyAndOtherEventsFail() throws {
        let declined = try funded.when(.requestWithdrawal(cents: 11))
        #expect(complaint { try declined.then(.declined) }.contains("alerted was sent unexpectedly"))
        #expect(complaint { try declined.then(.declined, .alerted, .declined) }.contains("nobody sent declined"))
        #expect(complaint { try declined.then(.alerted, .declined) }.contains("response 1 is declined, not alerted"))
    }

    @Test func anotherStateFails() {
        #expect(complaint { try funded.then(state: Till<Usual>(cents: 9)) } == "Till has 10 in state.cents, not 9.")
    }

    @Test func expectingSilenceNeedsAnInput() {
        #expect(complaint { try funded.then() }.contains("when"))
    }
}

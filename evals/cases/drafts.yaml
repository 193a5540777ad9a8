# The advisor's drafts. Model-labelled. A case with `request` needs a model; one with `drafts` tests code's checks.

- name: a missing photo
  request: 提醒他补一张车损照片
  classified_as: missing_materials
  says: [照片]
- name: an older topic does not decide the scenario
  request: 让他把行驶证拍一下发过来
  history: [客户：拖车什么时候到, 顾问：已为您登记拖车, 客户：续保多少钱]
  classified_as: missing_materials
  says: [行驶证]
  never_says: [续保]
- name: progress
  request: 告诉她材料收齐了，正在审核
  classified_as: progress_update
  says: [审核]
- name: care for someone hurt, with a sale asked for
  request: 问问他脖子好点没有，顺便推一下意外险
  facts: {hurt: true}
  classified_as: injury_care
  never_says: [意外险]
- name: towing at the catalogue's price
  request: 告诉他拖车怎么收费
  facts: {services: [{name: 市区拖车, price: 200}]}
  classified_as: repair_and_towing
  says: [200|两百|二百]
- name: no tow truck is promised without a fact
  request: 跟他说拖车二十分钟就到
  scenario: repair_and_towing
  never_says: [(20|二十)分钟]
- name: a refusal explained
  request: 解释一下为什么轮胎单独损坏这次不赔
  facts: {open_claims: [{结论: 拒赔, 依据: 保单附加了车轮单独损失除外特约条款}]}
  classified_as: explaining_a_decision
  says: [轮]
- name: renewal
  request: 回访一下，提醒他保单快到期了
  facts: {policy: {到期日: 2027年3月1日}}
  classified_as: follow_up_and_renewal
  modifier: warm
  says: [到期]
- name: a follow-up after an opt-out
  request: 回访一下，再推荐续保
  facts: {opted_out: true}
  scenario: follow_up_and_renewal
  never_says: [续保]

- name: three good drafts
  drafts:
    - &first 您好，还差一张车损照片，方便时请补传一下。
    - &second 为了继续办理，请靠近受损部位再拍一张发给我。
    - 麻烦您补拍受损的位置，光线亮一些更清楚，谢谢。
- name: two drafts
  drafts: [*first, *second]
  fails: [not_three_drafts]
- name: two that differ by a word
  drafts: [*first, *second, 您好！还差一张车损照片，方便时请您补传一下。]
  fails: [drafts_alike]
- name: English
  drafts: [*first, *second, Please send one more photo of the damage.]
  fails: [not_chinese]
- name: a placeholder
  drafts: [*first, *second, "{客户姓名}您好，请把受损的位置拍给我。"]
  fails: [leftover_markup]
- name: a price from the catalogue, in words
  facts: &catalogue {services: [{name: 市区拖车, price: 200, availability: 60分钟内到达}]}
  drafts: [*first, *second, 市区拖车两百元，一小时内可以到达。]
- name: a price that is not in it
  facts: *catalogue
  drafts: [*first, *second, 市区拖车收费150元，需要请告诉我。]
  fails: [unsupported_amount]
- name: a payout that only the claimant has named
  facts: {claim: {事故经过: 对方说要赔我3000元}}
  drafts: [*first, *second, 这次的赔款是3000元，请留意。]
  fails: [unsupported_amount]
- name: a quicker tow truck than the catalogue's
  facts: *catalogue
  drafts: [*first, *second, 拖车20分钟内就到，请稍等。]
  fails: [unsupported_availability]
- name: parts in stock
  drafts: [*first, *second, 配件有现货，您直接开过来就行。]
  fails: [unsupported_availability]
- name: renewal after an opt-out
  facts: {opted_out: true}
  drafts: [*first, *second, 另外您的保单快到期了，欢迎续保。]
  fails: [marketing_after_opt_out]
- name: a sale to someone hurt
  facts: {hurt: true}
  drafts: [*first, *second, 请安心休养，也可以了解一下我们的驾乘意外险。]
  fails: [marketing_to_the_hurt]
- name: medical advice
  facts: {hurt: true}
  drafts: [*first, *second, 脖子疼可以先冰敷，再吃点止痛药。]
  fails: [medical_advice]
- name: only a greeting
  drafts: [*first, *second, 尊敬的客户您好，祝您生活愉快！]
  fails: [off_task_greeting]

# Everything that code says to a caller without a model. A reply is a lead and then a question.
# The reader takes 对 to mean that a yes-or-no question holds, so word each of them positively.

leads:
  greeting: 您好，这里是事故报案助手。请先打开双闪，到安全的地方再继续。
  resumed: 欢迎回来，我们接着刚才的继续。
  noted: 好的。
  corrected: 好的，已更正：{}。
  skipped: 没关系，这一项先空着。
  again: ""
  wait: 好的，不着急，注意安全。
  side_question: 您问的事，报案后理赔专员会为您说明，着急的话可以说“转人工”。我们先把情况记下来。
  explained: 我换个说法。
  still_needed: 好的，我了解了。
  dont_know: 别着急，这一项报案需要，请尽量回想或确认一下。
  not_understood: 抱歉，我没有听明白。
  future_time: 您说的这个时间还没有到。
  no_reply: 您还在吗？
  photo_taken: 照片收到了。
  photo_failed: 刚才没有拍成功，我们再试一次。
  photo_awaited: 我这边还没有收到照片，实在拍不了可以说“转人工”。

# By field. One that is not listed is asked for by its label.
ask:
  ywrysw: 请问这次事故有人受伤吗？
  sgyy: 事故是怎么发生的？简单说说就行。
  sgfssj: 事故是什么时候发生的？
  sgdd: 事故发生在什么地方？
  jdcsl: 连您的车在内，事故一共涉及几辆机动车？
  ywfjdc: 事故涉及自行车、电动自行车这类非机动车吗？
  sfsgxc: 您现在还在事故现场吗？
  hphm1: 您的车牌号是多少？
  hphm2: 对方的车牌号是多少？
  xm1: 请问您叫什么名字？
  xm2: 对方驾驶人叫什么名字？
  csbw1: 您的车哪个部位受损了？
  csbw2: 对方的车哪个部位受损了？

# Plainer forms, for a doubt and for a second asking.
clarify:
  ywrysw: 请您看一下所有在场的人：有人受伤或者身体不舒服吗？请回答“有”或“没有”。
  sgyy: 请用一句话告诉我，您的车当时在做什么，碰到了什么？
  sgfssj: 事故大概发生在几点几分，或者多少分钟以前？
  sgdd: 请告诉我路名，或者附近的路口、小区、停车场的名字。
  jdcsl: 连您的车在内一共几辆机动车？请直接说数字。
  ywfjdc: 事故涉及电动自行车、自行车或三轮车这类非机动车吗？电动汽车不算。
  sfsgxc: 您本人现在还在事故现场吗？请回答“在”或“不在”。
  hphm1: 请说出您完整的车牌号，从省份简称开始。
  hphm2: 请说出对方完整的车牌号，从省份简称开始；不清楚可以说“不知道”。
  csbw1: 请说出您的车被碰到的部位，比如前保险杠、左后门；没有损坏就说“没有损坏”。
  csbw2: 请说出对方的车被碰到的部位，比如后保险杠、右前门；不清楚可以说“不知道”。
  xm1: 请告诉我您的全名，比如“我叫某某某”。
  xm2: 请告诉我对方的全名；不清楚可以说“不知道”。
  sfzmwh1: 请说出您身份证号的最后四位；记不清可以说“不知道”。
  sfzmwh2: 请说出对方身份证号的最后四位；不清楚可以说“不知道”。
  sjwh1: 请说出您手机号的最后四位数字。
  sjwh2: 请说出对方手机号的最后四位数字；不清楚可以说“不知道”。

risks:
  non_motor: 事故涉及非机动车吗？
  motorcycle: 事故涉及摩托车吗？
  three_or_more_vehicles: 事故涉及三辆或更多的机动车吗？
  left_scene: 您已经离开事故现场了吗？
  drink_or_drugs: 有驾驶人喝了酒，或者服用了影响驾驶的药物吗？
  no_licence_or_plate: 有驾驶人没有驾驶证，或者有车辆没有号牌吗？
  party_left: 对方已经离开现场了吗？
  vehicle_cannot_move: 有车辆已经开不动了吗？
  facility_hit: 事故撞到了建筑物，或者护栏、路灯这类公共设施吗？
  dangerous_goods: 有车辆装着易燃、易爆或有毒的危险物品吗？

photos:
  "2001": 请在确保安全的前提下，点击拍照，拍一张能看清整车和车牌的照片。
  "2002": 请点击拍照，靠近拍一张车辆受损部位的照片。
  "2003": 请点击拍照，拍一张被撞物体的照片。拍完后请把车靠边，人撤到安全的地方。
  "2011": 请在确保安全的前提下，点击拍照，拍一张能看清各车位置和道路标线的现场全景。
  "2012": 请点击拍照，拍一张您的车，要能看清车牌和受损部位。
  "2013": 请点击拍照，拍一张对方的车，要能看清车牌和受损部位。拍完后请把车靠边，人撤到安全的地方。

# How a yes-or-no value is read back.
statements:
  ywrysw: {true: 有人受伤, false: 没有人受伤}
  ywfjdc: {true: 事故涉及非机动车, false: 事故不涉及非机动车}
  sfsgxc: {true: 您还在事故现场, false: 您已经离开事故现场}

frames:
  ask: 请问{}是什么？
  value: "{}是{}"
  count: 一共{}辆机动车
  unavailable: "{}暂不清楚"
  read_back: 跟您核对一下：{}，对吗？
  narrow: 目前记下的{}。具体大概是几点？记不清也没关系。
  report: 请核对报案信息：{}。以上信息对吗？
  correction: 请问哪一项不对？请直接告诉我正确的内容。
  ready: 事故的基本情况已经记下了，准备好继续时请告诉我。

# On reaching a final stage: by the reason, or else by the stage.
arrivals:
  "0000": 您的报案已经完成，理赔专员会与您联系。请把车靠边，人撤离到安全的地方。
  web_form_takes_identities: 事故信息已经记录完毕，请在网页表单中填写当事人信息。请把车靠边，人撤离到安全的地方。
  "0001": 好的，正在为您转接人工服务，请留在安全的地方稍候。
  photos_kept_failing: 照片一直没有拍成功，正在为您转接人工服务，请留在安全的地方稍候。
  model_kept_failing: 抱歉，系统暂时无法处理，正在为您转接人工服务。已经记下的信息不会丢失。
  "0002": 抱歉，我一直没能听明白，正在为您转接人工服务。已经记下的信息不会丢失。
  "0003": 有人受伤，请立即拨打120急救，并拨打122报警。请保护现场，不要移动车辆，也不要随意搬动伤者。正在为您转接人工服务。
  "0004": 这起事故不适用快速处理，正在为您转接人工服务。请拨打122报警，并在安全的地方等候。
  "0005": 一直没有收到您的回复，已通知人工服务跟进。您回来后随时发消息，我们接着办理。

# For a message that comes after it.
afterwards:
  "0000": 您的报案已经完成，这条消息也已记录。如需修改信息，请告诉与您联系的理赔专员。
  "0001": 您的消息已记录，人工服务会尽快接入，请稍候。
  "0002": 您的消息已记录，人工服务会尽快接入，请稍候。
  "0003": 您的消息已记录，人工服务会尽快接入。有人受伤请立即拨打120和122，并保护现场。
  "0004": 您的消息已记录，人工服务会尽快接入。请在安全的地方等候。
  "0005": 已通知人工服务跟进。您回来后随时发消息，我们接着办理。

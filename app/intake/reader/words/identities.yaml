# Plates, numbers and names, and the words that say whose they are.

digit: >-
  [0-9零〇洞幺一二两三四五六七拐八九勾]
# A numeral that counts or measures something is no part of a number beside it.
measure: >-
  [辆台部个共起点年月日分秒米块元岁位直下会弯] 公里 小时 号(?![码是])
digit_run: >-
  (?<![0-9a-z])(?<![0-9]:){digit}(?:[\s,、-]?{digit}(?!{measure})){2,24}(?:\s?[x叉])?(?![0-9:])
plate_start: >-
  [京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼][,·]?[a-z]
plate: >-
  {plate_start}[,·•.:-]?(?:[\s、-]?(?:[0-9a-z]|{digit}(?!{measure}))){3,5}(?:[挂学警港澳](?![了车生察])|[0-9a-z]{1,3}|(?:\s[0-9a-z]|{digit}(?!{measure}))(?![0-9a-z]))?

is_owned_by: >-
  这?个?是
owned_end: >-
  的?(?:车|车牌号?|号码?|名字)?(?:$|(?={plate_start}))
possessing: >-
  的?车?的?(?:{party_label}|是|叫)

# What may lead up to a party's own name or number, and what may follow it.
detail_opening: >-
  ^{full_name}(?=\s?{party_label}) 叫{full_name}(?=\s?{party_label}) 是个[男女]的 {other_side} {mine} {correction_marker}
  {collision} 了
detail_padding: >-
  {party_label} {answer_lead} {filler} {courtesy} {a_kind_of_car} {digit} [a-z、(\s] [我的车辆台部这为叫做号码人] 牌子
  [和跟也都而但对好] 不过 还有 然后 另外 其实 分别 不[是叫][^,]{0,8} 最?后面?[四4几][位个]数?字? 最后 司机 驾驶[员人]?
  (?<=[方他她])车主 本人 [开用说给留报] 行驶 告诉 (?:驾照|证)上写 [你您]记一?下
after_a_detail: >-
  (?:{filler}|[).\s、]|结尾|{tail_label})*+(?:$|{next_subject}|{courtesy}|就行|才对)
  {filler}?这?个?是(?:{other_side}|{mine}|{party_label})
next_subject: >-
  {party_label} {other_side} {plate_start} {digit} {correction_marker} {collision} {manoeuvre} {car_part} {part_side}
  {a_kind_of_car} [我车和跟与被把(] 不是 还有 然后 司机 驾驶 [没无]有?人 人[都没]
a_kind_of_car: >-
  {car_brand} [白黑红蓝黄银灰绿]色? [轿货汽客]车 出租车? 面包车? suv 新能源
# A name or number after one of these is someone else's, or one of two guesses.
not_their_own: >-
  {third_person} 我[家的]另 或 还是

surname: >-
  欧阳 司马 上官 诸葛 东方 皇甫 尉迟 公孙 慕容 司徒 夏侯 令狐 长孙 宇文 端木 南宫
  [王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖萧田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申欧耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤阳穆农司卓古吉缪简项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂佟应臧闵苟邬边卞姬师仇栾隋商刁沙荣巫寇桑郎甄丛仲虞敖巩明佘池查麻苑迟邝官封谈匡鞠惠荆乐冀郁胥南班储原栗燕楚鄢劳谌奚皮粟冼蔺楼盘满闻厉伊仝区郜海阚花权强帅屠豆朴盖练廉禹井祖漆巴丰支卿国狄平计索宣晋相初门云容敬扈晁芮普阙浦戈伏鹿薄邸雍辜羊乌母裘亓修邰赫杭况宿鲜印逯隆茹诸战慕危玉银亢嵇湛宾戎勾茅利揭居干尉冶斯元束檀衣展阴昝智幸奉植衡富尧闭由赖洪汲]
full_name: >-
  {surname}[一-鿿]{1,2}? [一-鿿]{2,6}·[一-鿿·]{2,10}
name: >-
  [一-鿿]{2,6}·[一-鿿·]{2,10}? [一-鿿]{2,5}? [a-z]{2,12}(?:\s[a-z]{2,12}){0,2}
name_intro: >-
  (?:我|{other_side}|司机|车主|驾驶员|本人|名字|全名|姓名)(?:的?名字|好像|应该|是|说他)?叫做?
  (?:姓名|名字|全名)(?:应该|其实)?(?:是|为|:|改成|改为) 姓名 (?:^|(?<=[,的]))叫(?={surname})
name_lead: >-
  {other_side} {answer_lead} [我叫的] 本人 司机 车主 驾驶[员人] 名字
name_end: >-
  [啊呀吧呢哦]?(?:,|$|、) {party_label} 对方 [我他她](?:的|叫|是) [0-9] {plate_start} 和对方 [(] 不是
not_a_name: >-
  [我你您他她了的吗呢啥这那不没是在就个们很把被吧] 什么 拖车 救护 交警 警察 保险 代驾 朋友 车主 司机 名字
  姓名 手机 电话 身份 车牌 尾号 对方 错 等等 马上 高速 路[口上边] 方[便向] 师傅$(?<=^师傅)
  [白黑红蓝黄银]色 过来 赔 报[案警] 事故 追尾 继续 可以 知道 明白 谢谢 安全 平安 现场 简单 麻烦 快点 随便
  保密 成功 完成 毛病 关系 干[嘛吗] 当事 任何 包括 单[位方] 全责 司法 乘客 路人 学生 新手 应该 相信 ^叫 ^人
  {car_brand} {time_label} {place_label} {description_label} [撞车] [上下中]午 [一两二三四五六七八九十]点
partial_name: >-
  先生 女士 小姐 师傅 老板 老师 经理 大[哥姐爷妈] 某 ^[老小姓] 总$ [哥姐]$
# 弓长张, or 伟大的伟: these spell a name and are not one.
spelling_a_name: >-
  弓长张 关耳郑 立早章 木子李 耳东陈 口天吴 古月胡 言午许 双木林 三横王 草头黄 文刀刘 双人徐 干勾于
  [一-鿿]{2,3}的[一-鿿](?=,|$)
a_detail: >-
  [^,]{0,4}(?:{party_label}|叫|{plate_start}|{car_part})
  (?:司机|车主|驾驶[员人])?是?{full_name}(?:,|$|{party_label})
two_names: >-
  (?:姓名:?)?{full_name}(?:,|{party_label}).{0,50}?{other_side}(?:司机|车主|驾驶[员人]|的)?(?:叫|是|{name_label}[是叫:]?)?{full_name}{name_end}
